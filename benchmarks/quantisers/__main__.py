"""Compares quantisers on the landmark networks of `hands` and `blazehand`, and prints Markdown tables.

python -m benchmarks.quantisers --data FOLDER
"""

import functools
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..hands.models import FOLDERS, MODELS
from ..harness import announce, print_table, set_up, take_turns, versions
from .converters import shift
from .engines import Runner
from .entries import PEERS, Entry, entries
from .subject import Subject

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from runtime import machine
else:
    from alight.runtime import machine


@dataclass
class Trial:
    entry: Entry
    runner: Runner | None = None  # stays None if the entry fails
    shift: float = np.inf
    milliseconds: float = np.inf


def judge(entry: Entry, subject: Subject) -> Trial:
    try:
        runner = entry.open()
        found = np.stack([runner.run(runner.prepare(crop)) for crop in subject.crops])
    except Exception as error:  # converters and engines share no class of error
        print(f"{entry.tool} ({entry.setting}) fails on {entry.backend}: {error}", file=sys.stderr)
        return Trial(entry)
    return Trial(entry, runner, shift(found, subject.landmarks, side=subject.crops.shape[2]))


def most_accurate(trials: list[Trial]) -> list[Trial]:
    """For each backend and tool, its best setting."""
    groups = itertools.groupby(trials, key=lambda trial: (trial.entry.backend, trial.entry.tool))
    return [min(group, key=lambda trial: trial.shift) for _, group in groups]


def race(trials: list[Trial], crop: np.ndarray) -> None:
    calls = [functools.partial(t.runner.run, t.runner.prepare(crop)) for t in trials if t.runner]
    for trial, milliseconds in zip((trial for trial in trials if trial.runner), take_turns(calls), strict=True):
        trial.milliseconds = milliseconds


def rows(trials: list[Trial]) -> Iterator[dict[str, str]]:
    for trial in trials:
        yield {
            "Backend": trial.entry.backend,
            "Converter": trial.entry.tool,
            "Setting": trial.entry.setting,
            "Shift, px": f"{trial.shift:.2f}" if trial.runner else "fails",
            "Median ms": f"{trial.milliseconds:.2f}" if trial.runner else "fails",
        }


def main() -> None:
    host = machine.this_machine()
    data = set_up(__doc__, FOLDERS)
    ours = versions(sys.executable, ["torch", "ai-edge-litert", "onnxruntime"])
    theirs = [peer.versions() for peer in PEERS if peer.requirements]
    print(f"{host}; one core used. Python {host.python},\n{'; '.join([ours, *theirs])}.")
    for model in MODELS:
        announce(f"Judging {model}")
        subject = Subject(model, data)
        trials = most_accurate([judge(entry, subject) for entry in entries(subject)])
        race(trials, subject.crops[0])
        print(f"\n`{model}`: calibrated on {subject.calibration_count} crops, judged on {len(subject.crops)}.")
        print_table(rows(trials), text_columns=3)


if __name__ == "__main__":
    main()
