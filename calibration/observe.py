"""Watches one network's values as samples stream past, in memory that does not depend on how many there are."""

from dataclasses import dataclass

import cv2
import numpy as np
import onnx_ir as ir

from ..graph import is_weighted, operand, serialise, shape
from ..graph.deform import as_grid_sample, rewritten
from ..runtime.backends import Arrays
from ..runtime.backends.onnxruntime import open_session
from .eligible import eligible_layers, ranged_values

BINS = 2048

Gains = dict[ir.Value, np.ndarray]
Range = tuple[float, float]


@dataclass
class ChannelStatistics:
    low: np.ndarray
    high: np.ndarray
    total: np.ndarray
    count: int = 0

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.count


class Observer:
    """Two passes over the samples: `measure` each channel's extremes and mean, then `count` values into histograms."""

    def __init__(self, model: ir.Model) -> None:
        graph = model.graph
        self.ranged = ranged_values(graph)
        inputs = [operand(layer.node) for layer in eligible_layers(graph) if is_weighted(layer.node)]
        self._watched = {str(value.name): value for value in [*self.ranged.values(), *inputs]}
        self.statistics: dict[ir.Value, ChannelStatistics] = {}
        self.histograms: dict[ir.Value, np.ndarray] = {}
        exposed = rewritten(model, as_grid_sample).clone()
        values = ir.convenience.create_value_mapping(exposed.graph)
        exposed.graph.outputs.extend(values[name] for name in self._watched if values[name].producer() is not None)
        self._session = open_session(serialise(exposed), 1)  # so that sums do not depend on the number of cores

    def measure(self, inputs: Arrays) -> None:
        for value, x in self._values(inputs).items():
            low, high, mean = x.min((0, 2)), x.max((0, 2)), x.mean((0, 2))
            seen = self.statistics.setdefault(value, ChannelStatistics(low, high, np.zeros(len(mean))))
            seen.low, seen.high = np.minimum(seen.low, low), np.maximum(seen.high, high)
            seen.total += mean
            seen.count += 1

    def count(self, inputs: Arrays, gains: Gains, limits: dict[ir.Value, Range]) -> None:
        for value, x in self._values(inputs).items():
            if value in limits:
                scaled = x * gains[value].astype(x.dtype)[:, None] if value in gains else x
                low, high = limits[value]
                ends = [low, high + max((high - low) * 1e-5, 1e-30)]  # OpenCV leaves the upper end out
                counts = cv2.calcHist([scaled.reshape(1, -1)], [0], None, [BINS], ends).ravel()
                self.histograms[value] = self.histograms.get(value, np.zeros(BINS)) + counts

    def _values(self, inputs: Arrays) -> dict[ir.Value, np.ndarray]:
        """Each as (batch, channels, positions)."""
        found = inputs | self._session(inputs)
        return {value: found[name].reshape(*[*shape(value), 1, 1][:2], -1) for name, value in self._watched.items()}
