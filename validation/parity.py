"""One variant's examination: its raw outputs and its final results, beside the reference's, sample by sample."""

import functools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import numpy as np

from ..runtime.backends import Sessions
from ..runtime.bundle import Variant
from ..runtime.jetson import is_jetson
from ..runtime.machine import cores
from ..runtime.samples import Call, Deviations, Gap, recording
from ..runtime.tasks import Inputs
from .drop import Comparison
from .metrics import Metric

TIMED = 9  # runs of each variant


class Parity:
    def __init__(self, sessions: Sessions, metric: Metric) -> None:
        self.sessions, self._calls = sessions, []
        self.task = metric.task_on(recording(sessions, self._calls))
        self.on_samples, self.on_data = Deviations(), Deviations()
        self.on_telling = Deviations()  # the data that shows what the model looks for
        self.gated, self.agreement, self.labelled = Comparison(metric), Comparison(metric), Comparison(metric)
        self.seconds: list[float] = []

    @property
    def milliseconds(self) -> float:
        return median(self.seconds) * 1e3

    def run(self, inputs: Inputs, timed: bool = True) -> Any:
        self._calls.clear()
        start = time.perf_counter()
        result = self.task(inputs)
        self.seconds += [time.perf_counter() - start] * timed
        return result

    def compare(self, result: Any, reference: Any, calls: list[Call], label: Any | None) -> tuple[Any, float]:
        """The result of its last run, and how far that disagrees with the reference, which made these `calls`."""
        drop = self.agreement.add(result, reference, None)
        for call in calls:  # on the reference's own inputs, so that each network is judged alone
            done = next((own.outputs for own in self._calls if _same_question(own, call)), None)
            outputs = done or self.sessions[call.network](call.inputs)
            for deviations in [self.on_data] if drop is None else [self.on_data, self.on_telling]:
                deviations.add(call, outputs)
        self.gated.add(result, reference, label)
        if label is not None:
            self.labelled.add(result, reference, label)
        return result, drop or 0

    def gaps(self, variant: Variant) -> dict[str, Gap]:
        """For each output, whichever of the stored samples and the data comes nearer to its limit."""
        gaps = self.on_samples.against(variant.precision, variant.expected_on_samples)
        data = self.on_data
        if variant.precision == "int8":  # its limits were measured on such samples, and hold for the median of several
            data = self.on_telling if len(self.agreement.pairs) >= self.agreement.metric.fewest else Deviations()
        for name, gap in data.against(variant.precision, variant.expected).items():
            gaps[name] = max(gap, gaps.get(name, gap), key=lambda item: item.share)
        return gaps


def compare_all(
    parities: dict[str, Parity], inputs: Inputs, reference: Any, calls: list[Call], label: Any | None
) -> dict[str, tuple[Any, float]]:
    """The first samples are run by one variant after another, and give their times."""
    timed = all(len(parity.seconds) < TIMED for parity in parities.values())
    runs = [functools.partial(parity.run, timed=timed) for parity in parities.values()]
    results = [run(inputs) for run in runs] if timed else at_once(runs, inputs)
    return {
        name: parities[name].compare(result, reference, calls, label)
        for name, result in zip(parities, results, strict=True)
    }


def at_once(tasks: Sequence[Callable[[Inputs], Any]], inputs: Inputs) -> list[Any]:
    """On a core each. Not on a Jetson's one GPU, nor on an open raster, which two threads cannot share."""
    shared = is_jetson() or not all(isinstance(item, np.ndarray) for item in inputs)
    with ThreadPoolExecutor(1 if shared else cores()) as pool:
        return list(pool.map(lambda task: task(inputs), tasks))


def _same_question(a: Call, b: Call) -> bool:
    return a.network == b.network and all(np.array_equal(array, b.inputs[name]) for name, array in a.inputs.items())
