"""Changed pixels, counted over all pairs together, as the LEVIR-CD papers do."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...runtime.errors import AlightError
from ...runtime.tasks.change import Change
from ..masks import FOLDERS, find_masks, read_mask
from . import Metric


class ChangeMetric(Metric):
    description = "F1 of the changed pixels"
    fewest, samples, for_ranges = 2, 24, 16  # scenes, each with a million pixels or so

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Path]:
        found, missing = find_masks(files, (*FOLDERS, "out"))  # as the CDD data set calls it
        if missing:
            raise AlightError(missing[0])
        return found

    def record(self, result: Change, reference: Change, label: Path | None) -> np.ndarray | None:
        """Pixels that are rightly changed, wrongly changed, wrongly unchanged and rightly unchanged."""
        truth, known = (reference.mask, np.True_) if label is None else read_mask(label)
        if truth.shape != result.mask.shape:
            raise AlightError(f"The label {label} has another size than its pair.")
        if label is None and not (truth.any() or result.mask.any()):
            return None
        counted = np.broadcast_to(known if (valid := result.valid) is None else known & valid, truth.shape)
        truth, changed = truth & counted, result.mask & counted
        both, found, true, pixels = map(np.count_nonzero, (truth & changed, changed, truth, counted))
        return np.array([both, found - both, true - both, pixels - found - true + both])

    def score(self, records: Sequence[np.ndarray]) -> float:
        return self.figures(records)["F1"] / 100

    def figures(self, labelled: Sequence[np.ndarray]) -> dict[str, float]:
        hits, false, missed, rest = np.sum(labelled, axis=0).tolist()
        shares = {
            "precision": (hits, false),
            "recall": (hits, missed),
            "F1": (2 * hits, false + missed),
            "IoU": (hits, false + missed),
            "accuracy": (hits + rest, false + missed),
        }
        return {name: 100 * right / (right + wrong) if wrong else 100.0 for name, (right, wrong) in shares.items()}


METRIC = ChangeMetric
