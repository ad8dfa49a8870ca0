"""Answers the host over standard input and output, a line of JSON at a time. A file follows the line with its size."""

from __future__ import annotations

import json
import signal
import sys
from typing import Any, BinaryIO

from . import Refused, steps
from .home import Home
from .probe import probe

GREETING = b"alight agent"
PATIENCE = 300  # seconds; a host that vanishes in a transfer must not leave the board locked
CHUNK = 1 << 20
STEPS = {step.__name__: step for step in (steps.preview, steps.flash, steps.rollback, steps.status, steps.examine)}


class _Host:
    def tell(self, **message: Any) -> None:
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()

    def say(self, message: str) -> None:
        self.tell(say=message)

    def fetch(self, digest: str, file: BinaryIO) -> None:
        self.tell(want=digest)
        signal.alarm(PATIENCE)
        left = int(sys.stdin.buffer.readline())
        while left and (chunk := sys.stdin.buffer.read(min(left, CHUNK))):
            signal.alarm(PATIENCE)
            left -= file.write(chunk)
        signal.alarm(0)


def main() -> None:
    host, home = _Host(), Home()
    sys.stdout.buffer.write(b"\n" + GREETING + b"\n")  # after whatever the login scripts print
    sys.stdout.buffer.flush()
    for line in sys.stdin.buffer:
        step, argument = json.loads(line)
        try:
            host.tell(result=probe(home.path) if step == "probe" else STEPS[step](home, argument, host))
        except (Refused, OSError) as error:
            host.tell(error=str(error), check=isinstance(error, steps.CheckFailed))
            return
