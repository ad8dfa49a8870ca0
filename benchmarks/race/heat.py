"""One subject's race, in a process of its own: `python -m NAME DATA SUBJECT THREADS`. Prints its outcome as JSON."""

import os
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import msgspec

from ..harness import PAUSE_SECONDS, alight, announce
from .entries import ALIGHT, PYTORCH, Entry, Lap, Run, entries
from .floor import multiply_adds, peak_rates
from .outcome import Outcome, Row
from .subjects import SUBJECTS, Subject

TURNS = 10  # that each entry gets, over the samples
FEWEST = 4


def race(subject: Subject, threads: int) -> Outcome:
    """Accuracy and the floors are taken on one thread alone. More threads get the first third of the samples."""
    cv2.setNumThreads(threads)
    inputs, labels = subject.samples()
    inputs = inputs if threads == 1 else inputs[: max(len(inputs) // 3, FEWEST)]
    runs, rows = {}, []
    for entry in entries(subject):
        try:
            (run := entry.open(threads))(inputs[0])
            runs[entry] = run
        except Exception as error:  # converters and engines share no class of error
            print(f"{entry.name} ({entry.setting}) fails: {error}", file=sys.stderr)
            rows.append(Row(entry.name, entry.setting))
    announce(f"Racing {subject.title} on {threads} threads")
    laps = _in_turns(runs, inputs)
    named = {entry.name: found for entry, found in laps.items()}
    rows += [
        _row(entry, found, named[PYTORCH] if threads == 1 else [], labels, subject) for entry, found in laps.items()
    ]
    if threads > 1:
        return Outcome(subject.title, threads, len(inputs), 0, {}, rows)
    work = {name: multiply_adds(network) for name, network in subject.spec.networks.items()}
    each = fmean(sum(work[name] for name in lap.networks) for lap in named[ALIGHT])
    return Outcome(subject.title, threads, len(inputs), each, peak_rates(threads), rows)


def _in_turns(runs: dict[Entry, Run], inputs: list[Any]) -> dict[Entry, list[Lap]]:
    """Short turns, so that all meet the same noise."""
    laps, step = {entry: [] for entry in runs}, -(-len(inputs) // TURNS)
    for first in range(0, len(inputs), step):
        for entry, run in runs.items():
            time.sleep(PAUSE_SECONDS)
            laps[entry] += map(run, inputs[first : first + step])
    return laps


def _row(entry: Entry, laps: list[Lap], reference: list[Lap], labels: list[Any], subject: Subject) -> Row:
    spent = fmean(lap.milliseconds for lap in laps)
    row = Row(entry.name, entry.setting, spent, fmean(lap.outside for lap in laps) / spent)
    if reference and laps[0].result is not None:
        gated, labelled = (alight("validation.drop").Comparison(subject.metric) for _ in range(2))
        for lap, theirs, label in zip(laps, reference, labels, strict=True):
            # Its few labels cannot tell two sets of weights apart, so ships is held to PyTorch's embeddings.
            if label is not None or entry.name != "MediaPipe":  # whose pipeline is its own, and need not agree
                gated.add(lap.result, theirs.result, None if subject.model == "ships" else label)
            if label is not None:
                labelled.add(lap.result, theirs.result, label)
        figures = subject.metric.figures([ours for _, ours in labelled.pairs]) if subject.figures else {}
        row.drop, row.figures = gated.drop().mean, {name: figures.get(name, 0) for name in subject.figures}
    return row


if __name__ == "__main__":
    data, name, threads = sys.argv[1:]
    answer, sys.stdout = os.fdopen(os.dup(1), "wb"), sys.stderr
    os.dup2(2, 1)  # engines print there
    SUBJECTS[name].data = Path(data)
    answer.write(msgspec.json.encode(race(SUBJECTS[name], int(threads)), enc_hook=float))
    answer.close()
