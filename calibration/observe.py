"""Watches one network's values as samples stream past, in memory that does not depend on how many there are."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
import torch

from ..graph import is_weighted, operand, serialise, shape
from ..runtime.backends import Arrays
from ..runtime.backends.onnxruntime import open_session
from ..runtime.machine import cores
from .eligible import eligible_layers, ranged_values

BINS = 2048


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
        exposed = model.clone()
        values = ir.convenience.create_value_mapping(exposed.graph)
        exposed.graph.outputs.extend(values[name] for name in self._watched if values[name].producer() is not None)
        self._session = open_session(serialise(exposed), cores())

    def measure(self, inputs: Arrays) -> None:
        for value, x in self._values(inputs).items():
            low, high, mean = x.amin((0, 2)).numpy(), x.amax((0, 2)).numpy(), x.mean((0, 2)).double().numpy()
            seen = self.statistics.setdefault(value, ChannelStatistics(low, high, np.zeros_like(mean)))
            seen.low, seen.high = np.minimum(seen.low, low), np.maximum(seen.high, high)
            seen.total += mean
            seen.count += 1

    def count(
        self, inputs: Arrays, gains: dict[ir.Value, np.ndarray], limits: dict[ir.Value, tuple[float, float]]
    ) -> None:
        for value, x in self._values(inputs).items():
            if value in limits:
                scaled = x * torch.tensor(gains[value], dtype=x.dtype)[:, None] if value in gains else x
                self.histograms[value] = (
                    self.histograms.get(value, 0) + scaled.histc(BINS, *limits[value]).double().numpy()
                )

    def _values(self, inputs: Arrays) -> dict[ir.Value, torch.Tensor]:
        """Each as (batch, channels, positions)."""
        found = {name: array.copy() for name, array in inputs.items()} | self._session(inputs)
        return {
            value: torch.from_numpy(found[name]).reshape(*[*shape(value), 1, 1][:2], -1)
            for name, value in self._watched.items()
        }
