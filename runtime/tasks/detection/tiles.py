"""Overlapping tiles of a large frame, and one answer from theirs."""

import itertools

import numpy as np

from ...images import tile_starts
from .boxes import Boxes, suppress

OVERLAP = 0.2  # of a tile, at least
EDGE = 0.02  # of a tile: a box this near to its edge may go on in the next one
COVERED = 0.5  # of a fragment


def windows(width: int, height: int, tile: tuple[int, int]) -> np.ndarray:
    """As boxes; none if one would hold the frame."""
    spans = []
    for length, side in zip((width, height), tile, strict=True):
        starts = tile_starts(length, side, side * (1 - OVERLAP))
        spans.append([(start, min(start + side, length)) for start in starts])
    found = np.array([(x1, y1, x2, y2) for (y1, y2), (x1, x2) in itertools.product(spans[1], spans[0])], int)
    return found if len(found) > 1 else found[:0]


def is_cut(boxes: np.ndarray, window: np.ndarray, width: int, height: int) -> np.ndarray:
    inner_edges = window != (0, 0, width, height)
    return ((np.abs(boxes - window) < EDGE * (window[2] - window[0])) & inner_edges).any(1)


def merge(whole: Boxes, fragments: Boxes, max_overlap: float) -> Boxes:
    """A fragment is dropped if a whole box with half its score or more covers it. Those that touch are joined."""
    whole, joined = suppress(whole, max_overlap), fragments.at(np.zeros(0, int))
    for box, score, kind in zip(*fragments.at(np.argsort(-fragments.scores, kind="stable")), strict=True):
        covering = (whole.classes == kind) & (_shared(whole.boxes, box) > COVERED * np.prod(box[2:] - box[:2]))
        if (whole.scores[covering] >= score / 2).any():
            continue
        touching = (joined.classes == kind) & (_shared(joined.boxes, box) > 0) & (joined.scores / 2 <= score)
        parts = np.vstack([box, joined.boxes[touching]])
        union = np.concatenate([parts[:, :2].min(0), parts[:, 2:].max(0)])
        best = joined.scores[touching].max(initial=score)
        joined = Boxes.joined(joined.at(~touching), Boxes(union[None], np.array([best]), np.array([kind])))
    return suppress(Boxes.joined(whole, joined), max_overlap)


def _shared(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    return (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(1)
