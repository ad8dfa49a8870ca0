"""Chooses the range that loses least: a narrower one rounds more finely, and clips more."""

import numpy as np

CANDIDATES = np.geomspace(1, 1 / 32, 80)  # shares of the observed extreme


def best_range(counts: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """`counts` is a histogram from `low` <= 0 to `high` >= 0."""
    width = (high - low) / len(counts)
    centres = low + (np.arange(len(counts)) + 0.5) * width
    rounded = counts[np.abs(centres) > width].sum()  # zero is exact in any range
    lows, highs = low * CANDIDATES, high * CANDIDATES
    below = (lows[:, None] - centres).clip(0) ** 2 @ counts
    above = (centres - highs[:, None]).clip(0) ** 2 @ counts
    steps = (highs - lows[:, None]) / 255
    errors = below[:, None] + above + rounded * steps**2 / 12
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    return float(lows[row]), float(highs[column])
