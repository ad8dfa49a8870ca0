"""Times a task, stage by stage, from pixels in memory to its result."""

import itertools
import re
import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .jetson import Conditions, conditions_during, is_jetson
from .sources import Source
from .tasks import Inputs, Task
from .timing import Stopwatch
from .video import Video

WARM_UP = 5
KEPT = 8  # inputs that are gone round while power is measured
PATIENCE = 10  # seconds, after which fewer runs will do

Step = tuple[Callable[[Inputs, Stopwatch], Any], Inputs]


class Percentiles(msgspec.Struct):
    p50: float
    p95: float
    p99: float


class Latency(msgspec.Struct):
    runs: int
    milliseconds: dict[str, Percentiles]  # by stage, and "total"
    fps: float  # from the mean, so that no slow frame is left out


def measure(task: Task[Any], sources: Sequence[Source], samples: Sequence[Inputs], runs: int) -> Latency:
    """Goes round the sources, or else the samples, until it has timed `runs` of them."""
    for run, inputs in itertools.islice(_steps(task, sources, samples), WARM_UP):
        run(inputs, Stopwatch())
    laps, deadline = [], time.monotonic() + PATIENCE
    for run, inputs in itertools.islice(_steps(task, sources, samples), runs):
        run(inputs, clock := Stopwatch())
        clock.lap("postprocess")
        laps.append(clock.milliseconds | {"total": sum(clock.milliseconds.values())})
        if time.monotonic() > deadline and len(laps) >= WARM_UP:
            break
    stages = {stage: [lap[stage] for lap in laps] for stage in laps[0]}
    percentiles = {stage: Percentiles(*np.percentile(times, (50, 95, 99)).tolist()) for stage, times in stages.items()}
    return Latency(len(laps), percentiles, 1e3 / float(np.mean(stages["total"])))


def conditions(task: Task[Any], sources: Sequence[Source], samples: Sequence[Inputs]) -> Conditions | None:
    """Of a Jetson under this load. Inputs are read beforehand, so that decoding costs no energy."""
    steps = itertools.cycle(list(itertools.islice(_steps(task, sources, samples), KEPT))) if is_jetson() else None
    return steps and conditions_during(lambda: (step := next(steps))[0](step[1], Stopwatch()))


def peak_memory() -> int:
    """The most bytes that this process has held. On Linux, `getrusage` would count its parent's too."""
    if sys.platform == "linux":
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _steps(task: Task[Any], sources: Sequence[Source], samples: Sequence[Inputs]) -> Iterator[Step]:
    if not sources:
        yield from ((task.run, inputs) for inputs in itertools.cycle(samples))
    for source in itertools.cycle(sources):
        if source.is_video:
            tracker = task.tracker()
            yield from ((tracker, [frame]) for frame in Video(source.locations[0], reconnect=False))
        else:
            yield task.run, task.prepare(source.locations)
