"""From the head's cells to boxes (x1, y1, x2, y2), and from many boxes to one for each object."""

from typing import NamedTuple

import cv2
import numpy as np

STRIDES = (8, 16, 32)
MOST_CANDIDATES = 1000


class Boxes(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    def at(self, chosen: np.ndarray) -> "Boxes":
        return Boxes(*(array[chosen] for array in self))

    @classmethod
    def joined(cls, *parts: "Boxes") -> "Boxes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def cells(width: int, height: int) -> np.ndarray:
    """Rows of centre x, centre y and stride, in the head's order."""
    grids = [np.mgrid[step // 2 : height : step, step // 2 : width : step].reshape(2, -1)[::-1] for step in STRIDES]
    levels = [np.vstack([grid, np.full(grid.shape[1], step)]).T for grid, step in zip(grids, STRIDES, strict=True)]
    return np.concatenate(levels).astype(np.float32)


def decode(logits: np.ndarray, sides: np.ndarray, grid: np.ndarray, min_score: float) -> Boxes:
    """Each side's distance, in strides, is the mean of a softmax over bins. Only likely cells are decoded."""
    found = np.flatnonzero(logits >= np.log(min_score / (1 - min_score)))
    found = found[np.argsort(-logits.ravel()[found], kind="stable")[:MOST_CANDIDATES]]
    rows, classes = np.divmod(found, logits.shape[1])
    bins = sides[rows].reshape(len(rows), 4, sides.shape[1] // 4)
    weights = np.exp(bins - bins.max(2, keepdims=True))
    distances = weights @ np.arange(bins.shape[2], dtype=np.float32) / weights.sum(2) * grid[rows, 2:]
    boxes = grid[rows][:, [0, 1, 0, 1]] + distances * (-1, -1, 1, 1)
    return Boxes(boxes, 1 / (1 + np.exp(-logits[rows, classes])), classes)


def suppress(found: Boxes, max_overlap: float) -> Boxes:
    """Best first, less each box that overlaps a better one of its class by more than this intersection over union."""
    corners_and_sizes = np.hstack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]])
    kept = cv2.dnn.NMSBoxesBatched(corners_and_sizes, found.scores, found.classes, 0, max_overlap)  # pyright: ignore
    return found.at(np.array(kept, int))
