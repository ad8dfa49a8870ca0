"""How a range of real values maps to eight bits."""

from typing import NamedTuple

import numpy as np


class Quantization(NamedTuple):
    """A calibrated range as signed 8-bit: value = scale * (q - zero_point), with q from -128 to 127."""

    scale: float
    zero_point: int = 0

    @classmethod
    def from_range(cls, low: float, high: float) -> "Quantization":
        """Covers `low` to `high`, widened to hold zero."""
        if not -np.inf < low <= high < np.inf:
            raise ValueError(f"a range must be finite and in order, not {low} to {high}")
        low, high = min(float(low), 0.0), max(float(high), 0.0)
        scale = (high - low) / 255 or 1.0
        return cls(scale, round(-low / scale) - 128)
