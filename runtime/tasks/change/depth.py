"""Brings deep pixels to 8 bits. A scene's own maximum would not do: one cloud would darken a whole date."""

from typing import Any

import numpy as np

from ...images import as_rgb

GLANCE = 1024  # pixels a side that are looked at
PERCENTILE, BRIGHT = 98, 180  # this percentile is brought to its usual level in the training pairs


def in_eight_bits(dates: list[Any]) -> list[Any]:
    """Two dates of one type share the darker one's scale. Files that stay on disk are only told theirs."""
    deep = [date for date in dates if date.dtype != "uint8"]
    whites = {id(date): _white(date) for date in deep}
    if len(deep) == 2 and deep[0].dtype == deep[1].dtype:
        whites = dict.fromkeys(whites, min(filter(None, whites.values()), default=0))
    for index, date in enumerate(dates := list(dates)):
        white = whites.get(id(date)) or 255
        if isinstance(date, np.ndarray):
            dates[index] = as_rgb(date if date.dtype.kind == "f" else whitened(date, white))  # floats end at 1
        else:
            date.white = white
    return dates


def whitened(values: np.ndarray, white: float) -> np.ndarray:
    return (
        values
        if values.dtype == np.uint8
        else np.rint((values * np.float32(255 / white)).clip(0, 255)).astype(np.uint8)
    )


def _white(date: Any) -> float:
    step = max(date.shape[:2]) // GLANCE + 1
    values = date[::step, ::step] if isinstance(date, np.ndarray) else date.glance
    return max(float(np.percentile(values, PERCENTILE)), 0) * 255 / BRIGHT if values.size else 0
