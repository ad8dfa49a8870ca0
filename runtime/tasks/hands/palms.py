"""Decodes the palm detector's anchors into the regions of hands."""

from collections.abc import Iterator

import numpy as np

from .regions import Region

SIZE = 192
SAME_PALM = 0.3  # intersection over union


def _anchors(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) / cells
    return np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2).repeat(per_cell, 0)


ANCHORS = np.concatenate([_anchors(24, 2), _anchors(12, 6)])


def hand_regions(logits: np.ndarray, boxes: np.ndarray, view: Region) -> Iterator[Region]:
    """Best first. Boxes that overlap the best one are averaged with it by score, which steadies the result."""
    found = np.flatnonzero(logits >= 0)
    found = found[np.argsort(-logits[found], kind="stable")]
    scores = 1 / (1 + np.exp(-logits[found]))
    rows = boxes[found].reshape(-1, 9, 2).astype(np.float64) / SIZE  # centre, size, 7 points
    rows[:, [0, *range(2, 9)]] += ANCHORS[found, None]
    while len(rows):
        same = _overlap_with_first(rows[:, 0], rows[:, 1]) > SAME_PALM
        same[0] = True
        palm = np.average(rows[same], axis=0, weights=scores[same])
        if palm[1].min() > 0:
            centre, wrist, knuckle = view.to_image(palm[[0, 2, 4]])
            yield Region.around_palm(centre, palm[1] * view.side, wrist, knuckle)
        rows, scores = rows[~same], scores[~same]


def _overlap_with_first(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    low, high = centres - sizes / 2, centres + sizes / 2
    shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
    areas = sizes.prod(1)
    return shared / np.maximum(areas + areas[0] - shared, 1e-12)
