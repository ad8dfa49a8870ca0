"""Mean intersection over union, with each class's pixels counted over all pictures together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...runtime.errors import AlightError
from ...runtime.progress import log
from ...runtime.tasks.segmentation import UNSEEN, Segmentation
from ..masks import find_masks, read_classes, without_masks
from . import Metric

RARE = 1e-3  # of the pixels. Without labels, a class that PyTorch itself barely finds says nothing of a variant.


class SegmentationMetric(Metric):
    description = "mean IoU over the classes"
    samples, for_ranges = 64, 128

    def samples_in(self, files: list[Path]) -> list[tuple[Path, ...]]:
        return [(file,) for file in without_masks(files)]

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Path]:
        found, missing = find_masks(files)
        if missing:
            log.warning("%d pictures have no mask, and so no label. %s", len(missing), missing[0])
        if found:
            log.info("The masks are such as %s.", next(iter(found.values())))
        return found

    def record(self, result: Segmentation, reference: Segmentation, label: Path | None) -> np.ndarray:
        """For each class: the pixels that are rightly its, that are taken for its, and that truly are."""
        count = len(result.names)
        truth = reference.mask if label is None else read_classes(label, count)
        if truth.shape != result.mask.shape:
            raise AlightError(f"The mask {label} has another size than its picture.")
        counted = (truth != UNSEEN) & (result.mask != UNSEEN)
        truth, found = truth[counted], result.mask[counted]
        counts = np.array([np.bincount(pixels, minlength=count) for pixels in (truth[truth == found], found, truth)])
        return counts if label else counts * (counts[2] >= RARE * truth.size)

    def score(self, records: Sequence[np.ndarray]) -> float:
        return self.figures(records)["mIoU"] / 100

    def figures(self, labelled: Sequence[np.ndarray]) -> dict[str, float]:
        both, found, true = np.sum(labelled, axis=0)
        overlaps = both[true > 0] / (found + true - both)[true > 0]
        return {
            "mIoU": 100 * float(overlaps.mean()) if overlaps.size else 100.0,
            "pixel accuracy": 100 * float(both.sum() / max(true.sum(), 1)),
        }


METRIC = SegmentationMetric
