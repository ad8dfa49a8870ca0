"""Detection: COCO's average precision at an intersection over union of 0.5. One point is 0.01 of mAP50."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ...runtime.tasks.detection import Detections
from ...runtime.tasks.detection.boxes import Boxes
from ...runtime.tasks.detection.task import MIN_SCORE
from ..yolo import Objects, read_objects
from . import Metric

RECALLS = np.linspace(0, 1, 101)


class Record(NamedTuple):
    truths: Boxes
    found: Boxes
    hits: np.ndarray  # for each box found: whether it matched a truth


class DetectionMetric(Metric):
    description = "mAP50, as COCO defines it"
    samples = 768
    overrides: ClassVar[dict[str, Any]] = {"min_score": 0.001}

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Objects]:
        return read_objects(folder, files, self.settings["classes"])

    def read_described(self, description: Path, folder: Path, files: list[Path]) -> dict[Path, Objects]:
        return self.read_labels(description, files)  # which has the classes' names

    def record(self, result: Detections, reference: Detections, label: Objects | None) -> Record | None:
        """Without a label, the truth is what PyTorch would show a user."""
        if label is None:
            truths = reference.above(MIN_SCORE)
            if not len(truths.boxes) and not len(result.above(MIN_SCORE).boxes):
                return None
        else:
            truths = Boxes(label.boxes * (result.image_size * 2), np.ones(len(label.classes)), label.classes)
        found, hits = result.above(0), np.zeros(len(result), int)
        for matched in filter(None, self._evaluated([Record(truths, found, hits)], [0.5]).evalImgs):
            hits[np.array(matched["dtIds"], int) - 1] = np.where(matched["dtMatches"][0], 1, -1)
        return Record(truths, found.at(hits != 0), hits[hits != 0] > 0)  # COCO counts the best 100 of each class

    def score(self, records: Sequence[Record]) -> float:
        """The same as the mAP50 in `figures`, from matches already made, and so quick enough to resample."""
        truths = np.concatenate([record.truths.classes for record in records])
        _, scores, classes = Boxes.joined(*(record.found for record in records))
        if not len(truths):  # mAP has no value here, so the strongest false alarm counts
            return float((1 - scores.max(initial=MIN_SCORE)) / (1 - MIN_SCORE))
        order = np.argsort(-scores, kind="stable")
        hits, classes = np.concatenate([record.hits for record in records])[order], classes[order]
        precisions = []
        for kind, count in zip(*np.unique(truths, return_counts=True), strict=True):
            places = np.flatnonzero(hits[classes == kind]) + 1
            ranks = np.arange(1, len(places) + 1)
            best_from_here = np.maximum.accumulate(np.append(ranks / places, 0)[::-1])[::-1]
            precisions.append(best_from_here[np.searchsorted(ranks / count, RECALLS)].mean())
        return float(np.mean(precisions))

    def figures(self, labelled: Sequence[Record]) -> dict[str, float]:
        evaluation = self._evaluated(labelled, None)
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation.accumulate()
        precision = evaluation.eval["precision"].mean((1, 3, 4))  # by overlap and class; -1 where no truth has it
        present = {
            name: column for name, column in zip(self.settings["classes"], precision.T, strict=True) if column[0] >= 0
        }
        figures = {}
        if present:
            mean = np.mean(list(present.values()), 0)
            figures = {"mAP50": mean[0], "mAP50-95": mean.mean()}
        for name, column in present.items():
            figures |= {f"{name} AP50": column[0], f"{name} AP50-95": column.mean()}
        if negatives := [record.found.scores for record in labelled if not len(record.truths.boxes)]:
            figures |= {"negatives": len(negatives), "false alarms": sum((s >= MIN_SCORE).any() for s in negatives)}
        return {name: float(value) for name, value in figures.items()}

    def _evaluated(self, records: Sequence[Record], overlaps: list[float] | None) -> Any:
        with contextlib.redirect_stdout(io.StringIO()):
            truths, found = [record.truths for record in records], [record.found for record in records]
            evaluation: Any = COCOeval(self._as_coco(truths), self._as_coco(found), "bbox")
            evaluation.params.areaRng, evaluation.params.maxDets = [[0, np.inf]], [100]
            evaluation.params.iouThrs = overlaps or evaluation.params.iouThrs
            evaluation.evaluate()
        return evaluation

    def _as_coco(self, images: list[Boxes]) -> COCO:
        annotations = []
        for image, found in enumerate(images):
            for (x1, y1, x2, y2), score, kind in zip(*(array.tolist() for array in found), strict=True):
                place = {"image_id": image, "bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
                annotations.append(
                    {"id": len(annotations) + 1, "category_id": kind, "score": score, "iscrowd": 0} | place
                )
        coco: Any = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in range(len(images))],
            "categories": [{"id": index} for index in range(len(self.settings["classes"]))],
            "annotations": annotations,
        }
        coco.createIndex()
        return coco


METRIC = DetectionMetric
