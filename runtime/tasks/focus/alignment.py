"""Lines up hand-held shots: a homography that maximises their correlation, found from coarse to fine."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...errors import AlightError

COARSEST, FINEST = 96, 1600  # pixels on the longer side
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
LEAST_CORRELATION = 0.7


def aligned(photos: Sequence[np.ndarray], greys: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """All in the first one's frame. Each is matched with the one before, which is focused most like it."""
    yield (previous := photos[0])
    to_first = np.eye(3)
    for index, pyramids in enumerate(itertools.pairwise(map(_pyramid, greys)), 1):
        try:
            to_first = _homography(*pyramids) @ to_first
        except (cv2.error, ValueError) as error:
            raise AlightError(f"Cannot align images {index} and {index + 1}: do they show one scene?") from error
        flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, greys[0].shape[::-1]
        moved = cv2.warpPerspective(photos[index], to_first, size, None, flags, cv2.BORDER_REPLICATE)
        seen = cv2.warpPerspective(np.ones_like(greys[0]), to_first, size, None, cv2.WARP_INVERSE_MAP)
        moved = moved.clip(0, 1) if moved.dtype.kind == "f" else moved
        yield (previous := cv2.copyTo(moved, seen, previous.copy()))  # what it did not see stays as it was


def _pyramid(grey: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Coarsest first, each level with how many of the photo's pixels one of its own spans."""
    levels = [(1, grey)]
    while max(grey.shape) >= 2 * COARSEST and min(grey.shape) >= 32:
        levels.append((2 * levels[-1][0], grey := cv2.pyrDown(grey)))
    small = [level for level in levels if max(level[1].shape) <= FINEST] or levels[-1:]
    return [(step, level.astype(np.float32)) for step, level in reversed(small)]


def _homography(fixed: list[tuple[int, np.ndarray]], moving: list[tuple[int, np.ndarray]]) -> np.ndarray:
    """From the pixels of `fixed` to those of `moving`."""
    (step, first), (_, second) = fixed[0], moving[0]
    found, window = np.eye(3), cv2.createHanningWindow(first.shape[::-1], cv2.CV_32F)
    found[:2, 2] = np.multiply(cv2.phaseCorrelate(first * window, second * window)[0], step)
    for (step, first), (_, second) in zip(fixed, moving, strict=True):
        scale = np.diag([step, step, 1.0])
        start = (np.linalg.inv(scale) @ found @ scale).astype(np.float32)
        correlation, warp = cv2.findTransformECC(first, second, start, cv2.MOTION_HOMOGRAPHY, STOP)
        if not correlation > LEAST_CORRELATION:
            raise ValueError(correlation)
        found = scale @ warp @ np.linalg.inv(scale)
    return found
