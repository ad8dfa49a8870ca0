"""For a user's own network, of which Alight knows only the outputs."""

from collections.abc import Sequence

import numpy as np

from ...runtime.backends import Arrays
from ...runtime.samples import distance, rms
from . import Metric


class TensorsMetric(Metric):
    description = "1 − the error of the worst output, as a share of that output's size"
    fewest = 1  # each sample has many values, and none passes through a threshold

    def record(self, result: Arrays, reference: Arrays, label: None) -> list[tuple[float, float]]:
        return [(distance(array, result[name]), rms(array[np.isfinite(array)])) for name, array in reference.items()]

    def score(self, records: Sequence[list[tuple[float, float]]]) -> float:
        errors, sizes = np.linalg.norm(records, axis=0).T
        return 1 - min(float((errors / np.maximum(sizes, 1e-30)).max()), 1)


METRIC = TensorsMetric
