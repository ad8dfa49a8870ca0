"""What changed in a scene. It holds two bytes a pixel; the larger arrays are made when they are first read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ...backends import Arrays
from .. import Result
from .regions import Regions, find_regions

STRIDE = 2  # of the logits
BAND = 128  # rows of logits that are enlarged at a time


@dataclass(eq=False)
class Change(Result):
    mask: np.ndarray  # (height, width), bool
    logits: np.ndarray = field(kw_only=True, repr=False)
    valid_bits: np.ndarray | None = field(kw_only=True, default=None, repr=False)  # `valid`, packed along its rows
    pixel_area: float | None = field(kw_only=True, default=None)  # square metres, of a projected GeoTIFF

    @classmethod
    def above(cls, threshold: float, logits: np.ndarray, valid: np.ndarray | None, shape: tuple[int, int]) -> "Change":
        mask, least = np.empty(shape, bool), np.float32(np.log(threshold / (1 - threshold)))
        for rows, band in _enlarged(logits, shape):
            np.greater(band, least, out=mask[rows])
        if valid is None:
            return cls(mask, logits=logits)
        return cls(np.logical_and(mask, valid, out=mask), logits=logits, valid_bits=np.packbits(valid, axis=1))

    @property
    def valid(self) -> np.ndarray | None:
        """Where both dates have data; None if neither can lack any."""
        return None if self.valid_bits is None else self._unpacked(self.valid_bits)

    @cached_property
    def probability(self) -> np.ndarray:
        """(height, width), float32; 0 where there is no data."""
        found = np.empty(self.mask.shape, np.float32)
        for rows, band in _enlarged(self.logits, found.shape):
            found[rows] = 0.5 + 0.5 * np.tanh(band / 2)
            if self.valid_bits is not None:
                found[rows] *= self._unpacked(self.valid_bits[rows])
        return found

    @cached_property
    def regions(self) -> Regions:
        return find_regions(self.mask)

    def arrays(self) -> Arrays:
        return {"mask": self.mask, "probability": self.probability, **self.summary()}

    def summary(self) -> Arrays:
        in_metres = {"square_metres": self.regions.areas * self.pixel_area} if self.pixel_area else {}
        return self.regions._asdict() | in_metres

    def _unpacked(self, bits: np.ndarray) -> np.ndarray:
        return np.unpackbits(bits, axis=1, count=self.mask.shape[1]).view(bool)


def _enlarged(logits: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[slice, np.ndarray]]:
    for top in range(0, len(logits), BAND):
        above = min(top, 1)
        band = cv2.resize(logits[top - above : top + BAND + 1], None, fx=STRIDE, fy=STRIDE)[STRIDE * above :]
        rows = slice(STRIDE * top, min(STRIDE * (top + BAND), shape[0]))
        yield rows, band[: rows.stop - rows.start, : shape[1]]
