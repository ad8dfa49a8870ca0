"""Hands: how near the landmarks lie, for the size of the hand. One point is 1% of the diagonal of its box."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runtime.tasks.hands import Hands
from ...runtime.tasks.hands.task import MIN_SCORE
from ..coco import Instance, read_keypoints
from . import Metric

LANDMARKS = 21


class Record(NamedTuple):
    earned: float
    possible: float
    hands: int
    errors: list[float]  # in pixels, of those that were found


class HandsMetric(Metric):
    description = "1 − the mean landmark error as a share of the hand's box diagonal; a lost hand scores 0"

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, list[Instance]]:
        return read_keypoints(folder, files, LANDMARKS)

    def record(self, result: Hands, reference: Hands, label: list[Instance] | None) -> Record | None:
        found = result.landmarks[..., :2]
        truths = [Instance.around(points) for points in reference.landmarks[..., :2]] if label is None else label
        weights = _certainty(reference) if label is None else np.ones(len(truths))
        errors = np.array([[truth.distance(hand) for hand in found] for truth in truths])
        earned, matched, unmatched = 0.0, [], set(range(len(found)))
        while errors.size and np.isfinite(errors).any():  # the nearest pair first
            row, column = np.unravel_index(np.nanargmin(errors), errors.shape)
            if (share := errors[row, column] / truths[row].diagonal) < 1:
                earned += weights[row] * (1 - share)
                matched.append(float(errors[row, column]))
                unmatched.remove(int(column))
            errors[row], errors[:, column] = np.inf, np.inf
        # Labels may leave hands out, but a hand that PyTorch does not see is a disagreement.
        possible = weights.sum() + (_certainty(result)[list(unmatched)].sum() if label is None else 0)
        return Record(float(earned), float(possible), len(truths), matched) if possible else None

    def score(self, records: Sequence[Record]) -> float:
        return sum(record.earned for record in records) / sum(record.possible for record in records)

    def figures(self, labelled: Sequence[Record]) -> dict[str, float]:
        errors = [error for record in labelled for error in record.errors]
        found = {"labelled hands": sum(record.hands for record in labelled), "found": len(errors)}
        return found | ({"mean error, px": float(np.mean(errors))} if errors else {})


def _certainty(hands: Hands) -> np.ndarray:
    """A hand that only just passes the threshold counts for little, since any rounding may lose it."""
    return (hands.scores.astype(np.float64) - MIN_SCORE) / (1 - MIN_SCORE)


METRIC = HandsMetric
