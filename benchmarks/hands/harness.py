"""What the benchmarks of the hand models share: their argument, one core, child processes and Markdown."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..peers import PEER_ENVIRONMENT

ROOT = Path(__file__).resolve().parents[2]
MODELS = ("hands", "blazehand")


def set_up(description: str | None) -> Path:
    """Returns the data folder. From here on, this process and its children share one core and send no telemetry."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds calib/, val/ and video/")
    data = parser.parse_args().data.resolve()
    if missing := [f"{name}/" for name in ("calib", "val") if not (data / name).is_dir()]:
        parser.error(f"{data} has no {' or '.join(missing)}")
    os.environ.update(PEER_ENVIRONMENT)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return data


def weights_for(model: str, data: Path) -> Path | None:
    """Google's file for `blazehand`, if the data folder has a copy. Alight fetches all others."""
    copy = data / "weights" / "hand_landmark.tflite"
    return copy if model == "blazehand" and copy.is_file() else None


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
