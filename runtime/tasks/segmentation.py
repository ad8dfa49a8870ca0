"""A user's segmenter: its first output has a map of scores for each class."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..backends import Arrays, Sessions
from ..drawing import COLOURS
from ..timing import Stopwatch
from . import Inputs, Task
from .picture import PictureTask, class_scores
from .tensors import Tensors

UNSEEN = 255  # in a mask, what the crop left out


class Segmentation(Tensors):
    """The module's outputs, and what they mean."""

    mask: np.ndarray  # (height, width) of the input, uint8: indices into `names`
    names: list[str]

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the picture, for each class."""
        return cv2.calcHist([self.mask], [0], None, [256], [0, 256]).ravel()[: len(self.names)] / self.mask.size

    def arrays(self) -> Arrays:
        return {f"output_{name}" if name == "mask" else name: array for name, array in self.items()} | {
            "mask": self.mask
        }

    def summary(self) -> Arrays:
        return {"shares": self.shares.astype(np.float64).round(4)}

    def headline(self) -> str:
        return ", ".join(f"{name} {share:.0%}" for name, share in zip(self.names, self.shares, strict=True) if share)


class SegmentationTask(PictureTask):
    draws, saves = Task.draws, Task.saves

    def __init__(
        self,
        sessions: Sessions,
        preprocessing: dict[str, Any],
        outputs: list[str],
        classes: list[str],
        probabilities: bool,
    ) -> None:
        super().__init__(sessions, preprocessing, outputs)
        self.classes, self.probabilities = classes, probabilities

    def run(self, inputs: Inputs, clock: Stopwatch) -> Segmentation:
        result, (height, width) = Segmentation(super().run(inputs, clock)), inputs[0].shape[:2]
        output = result[self.outputs[0]]
        best = self._best(class_scores(output.reshape(1, -1, *output.shape[-2:]), self.probabilities))
        window, box = self.preprocessing.windows(width, height)
        x1, y1, x2, y2 = (*map(int, np.floor(np.add(box[:2], 1e-6))), *map(int, np.ceil(np.add(box[2:], -1e-6))))
        result.mask, result.names = np.full((height, width), UNSEEN, np.uint8), self.classes
        result.mask[y1:y2, x1:x2] = cv2.resize(best[window], (x2 - x1, y2 - y1), interpolation=cv2.INTER_NEAREST_EXACT)
        return result

    def draw(self, inputs: Inputs, result: Segmentation) -> np.ndarray:
        """Class 0 is left as it is."""
        colours = cv2.applyColorMap(result.mask, np.resize(np.array(COLOURS, np.uint8), (256, 1, 3)))
        tinted = cv2.addWeighted(inputs[0], 0.5, colours, 0.5, 0)
        return cv2.copyTo(tinted, cv2.inRange(result.mask, np.array(1), np.array(UNSEEN - 1)), inputs[0].copy())

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """Each pixel's class, at the size of the network's input. NumPy's argmax is slow across planes."""
        size = self.preprocessing.width, self.preprocessing.height
        best, highest = np.zeros(size[::-1], np.uint8), np.full(size[::-1], -np.inf, np.float32)
        for index, plane in enumerate(scores.astype(np.float32, copy=False)):
            plane = plane if plane.shape == best.shape else cv2.resize(plane, size)
            np.maximum(best, (plane > highest) * np.uint8(index), out=best)
            np.maximum(highest, plane, out=highest)
        return best


TASK = SegmentationTask
