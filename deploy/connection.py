"""One run of the user's own `ssh`, with the board's agent at its far end. No user's text passes through a shell."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from ..runtime.errors import AlightError, CheckFailed
from ..runtime.progress import log
from .board.agent import GREETING

BOARD = Path(__file__).with_name("board")
COMMAND = "python3 -c 'import sys; del sys.path[0]; exec(sys.stdin.buffer.readline())'"
# Imports the board's package from memory, so that a probe or a dry run writes nothing there.
LOADER = """
import importlib.util
class Sent:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_loader(name, self, is_package="." not in name) if name in SOURCES else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), vars(module))
if sys.version_info < (3, 8):
    sys.exit("It has Python %d.%d, and Alight needs JetPack 6.1 or Python 3.10." % sys.version_info[:2])
sys.meta_path.insert(0, Sent())
import board.agent
board.agent.main()
"""
OPTIONS = ["-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15"]
_logging_in = threading.Lock()  # so that the prompts of several hosts do not cross


class Connection:
    def __init__(self, host: str, sending: IO[bytes], receiving: IO[bytes]) -> None:
        self.host, self._sending, self._receiving = host, sending, receiving

    def ask(self, step: str, argument: Any = None, files: Mapping[str, Path] = {}) -> Any:
        """The board may fetch any of `files`, by its hash, and no other."""
        self._send(json.dumps([step, argument]))
        for message in map(json.loads, self._receiving):
            if "result" in message:
                return message["result"]
            if "error" in message:
                raise (CheckFailed if message["check"] else AlightError)(f"{self.host}: {printable(message['error'])}")
            if "say" in message:
                log.info("%s: %s", self.host, printable(message["say"]))
            else:
                with files[message["want"]].open("rb") as file, contextlib.suppress(BrokenPipeError):
                    self._send(str(files[message["want"]].stat().st_size))
                    shutil.copyfileobj(file, self._sending)
                    self._sending.flush()
        raise EOFError

    def greet(self) -> None:
        sources = {f"board.{file.stem}".removesuffix(".__init__"): file.read_text() for file in BOARD.glob("*.py")}
        self._send(f"SOURCES = {sources!a}; exec({LOADER!a})")
        if not any(line.rstrip() == GREETING for line in self._receiving):
            raise EOFError

    def _send(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # what the other end last said tells why
            self._sending.write(f"{line}\n".encode())
            self._sending.flush()


@contextlib.contextmanager
def connected(host: str) -> Iterator[Connection]:
    """Keys, users, ports, jump hosts and the checking of host keys are all as the user has set them for `ssh`."""
    if not shutil.which("ssh"):
        raise AlightError("Reaching a board takes OpenSSH's client, `ssh`, which is not on the PATH.")
    if not host or host.startswith("-"):
        raise AlightError(f"{host!r} is not a host. Name it as for ssh, as in jetson or user@192.168.55.1.")
    with tempfile.TemporaryFile() as said:
        pipe = subprocess.PIPE
        with _logging_in:
            process = subprocess.Popen(["ssh", *OPTIONS, "--", host, COMMAND], stdin=pipe, stdout=pipe, stderr=said)
            assert process.stdin and process.stdout
            connection, greeted = Connection(host, process.stdin, process.stdout), False
            with contextlib.suppress(EOFError):
                connection.greet()
                greeted = True
        try:
            if not greeted:
                raise EOFError
            yield connection
        except EOFError:
            process.wait()
            said.seek(0)
            cause = printable(said.read().decode(errors="replace").strip()[-1500:]) or "The connection was lost."
            raise AlightError(f"{host}: {cause}") from None
        finally:
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.communicate()


def printable(text: str) -> str:
    """What a board says is text: no control character reaches the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
