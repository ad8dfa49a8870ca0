"""What the benchmarks share: their argument, child processes, timing and Markdown."""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from .peers import PEER_ENVIRONMENT

ROOT = Path(__file__).resolve().parents[1]
TURN_SECONDS = 0.03
PAUSE_SECONDS = 0.01  # lets the last contestant's threads stop spinning


def alight(module: str) -> Any:
    """By name, because `alight` exists only once installed, and so not for a type checker."""
    return import_module(f"alight.{module}")


def print_machine() -> None:
    host = alight("runtime.machine").this_machine()
    print(f"{host}; Python {host.python}, {versions(sys.executable, ['ai-edge-litert', 'onnxruntime', 'torch'])}.")


def arguments(description: str | None) -> argparse.ArgumentParser:
    """From here on, this process and its children send no telemetry."""
    os.environ.update(PEER_ENVIRONMENT)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="with hands/, fire/, focus/, change/ and ships/")
    return parser


def digest(paths: Iterable[Path], text: str = "") -> str:
    """A short name for the files' contents and the text, so that nothing stale comes from a cache."""
    return hashlib.sha256(b"".join([text.encode(), *(path.read_bytes() for path in paths)])).hexdigest()[:12]


def take_turns(calls: Sequence[Callable[[], object]], rounds: int = 30) -> list[float]:
    """The median milliseconds of each. They take short turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            call()  # brings its weights back into the processor's cache
            end = time.perf_counter() + TURN_SECONDS
            while (began := time.perf_counter()) < end:
                call()
                own.append((time.perf_counter() - began) * 1e3)
    return list(map(statistics.median, times))


def start(python: str | Path, module: str, *arguments: object, **environment: str) -> subprocess.Popen[bytes]:
    """Runs a module of this repository, with pipes to its standard input and output."""
    command = [python, "-m", module, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=ROOT, env=os.environ | environment)


def versions(python: str | Path, packages: Sequence[str]) -> str:
    script = "import sys, importlib.metadata as m; print(', '.join(f'{p} {m.version(p)}' for p in sys.argv[1:]))"
    return subprocess.check_output([python, "-c", script, *packages], text=True).strip()


def announce(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


def print_table(rows: Iterable[Mapping[str, object]], text_columns: int) -> None:
    """The first `text_columns` are aligned left, and the figures after them right."""
    rows = list(rows)
    rule = ["---" if column < text_columns else "--:" for column in range(len(rows[0]))]
    print()
    for cells in (rows[0].keys(), rule, *(row.values() for row in rows)):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
