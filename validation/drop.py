"""How much of the task's metric a variant gives up against PyTorch, and how sure that figure is."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from .metrics import Metric

RESAMPLES = 200


class Drop(msgspec.Struct):
    mean: float
    standard_error: float
    samples: int  # that told anything
    low: float  # of the 90% interval
    high: float

    def __str__(self) -> str:
        mean, low, high = (f"{round(value, 5) + 0:.5f}" for value in (self.mean, self.low, self.high))
        return f"{mean} ({low} to {high})"


@dataclass
class Comparison:
    """Gathers the records of PyTorch and of one variant on the same samples."""

    metric: Metric
    pairs: list[tuple[Any, Any]] = field(default_factory=list)

    def add(self, result: Any, reference: Any, label: Any | None) -> float | None:
        """Returns this sample's own drop, or None if it tells nothing."""
        theirs, ours = (self.metric.record(item, reference, label) for item in (reference, result))
        if ours is None:
            return None
        self.pairs.append((theirs, ours))
        return self._drop(self.pairs[-1:])

    def drop(self) -> Drop | None:
        count = len(self.pairs)
        if not count:
            return None
        mean = self._drop(self.pairs)
        if count == 1:
            return Drop(mean, 0, 1, -1, 1)
        random = np.random.default_rng(0)
        draws = [self._drop([self.pairs[i] for i in random.integers(count, size=count)]) for _ in range(RESAMPLES)]
        error = float(np.std(draws)) * (count / (count - 1)) ** 0.5
        margin = _student(count - 1) * error
        return Drop(mean, error, count, max(mean - margin, -1), min(mean + margin, 1))

    def _drop(self, pairs: list[tuple[Any, Any]]) -> float:
        theirs = [pair[0] for pair in pairs if pair[0] is not None]  # where PyTorch finds nothing, it is right
        return (self.metric.score(theirs) if theirs else 1) - self.metric.score([pair[1] for pair in pairs])


def _student(freedom: int) -> float:
    """The 95th percentile of Student's t, to within 3%."""
    return 1.645 + 1.53 / freedom + 1.5 / freedom**2 + 1.64 / freedom**3
