"""The time and memory that starting the runtime, and exporting, take in a process of their own."""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from . import probe
from .harness import start

STARTS = 3


class Cost(NamedTuple):
    seconds: float  # from the start of the process to its first result
    megabytes: float  # at its peak

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:.0f} MB"


def runtime_costs(bundle: Path, video: Path) -> tuple[Cost, Cost]:
    """With an empty cache and with a warm one: the median time and the highest peak of several starts."""
    cold, warm = [], []
    for _ in range(STARTS):
        with tempfile.TemporaryDirectory() as cache:
            for costs in (cold, warm):
                costs.append(_measure("track", bundle, video, ALIGHT_CACHE=cache))
    return _summary(cold), _summary(warm)


def export_cost(model: str, data: Path, weights: Path | None) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return _measure("export", model, Path(folder, f"{model}.alight"), data, weights or "")


def command_cost(*arguments: object) -> Cost:
    """Of `alight` with these arguments, to its end."""
    return _measure("command", *arguments)


def _summary(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def _measure(job: str, *arguments: object, **environment: str) -> Cost:
    began = time.perf_counter()
    with start(sys.executable, probe.__name__, job, *arguments, **environment) as process:
        assert process.stdout
        process.stdout.readline()
        seconds = time.perf_counter() - began
        peak = process.stdout.read()
    if process.returncode:
        raise SystemExit(f"The {job} probe ended with status {process.returncode}.")
    return Cost(seconds, int(peak) / 1e6)
