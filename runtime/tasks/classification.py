"""A user's classifier: its first output has a score for each class."""

from typing import Any

import numpy as np

from ..backends import Arrays, Sessions
from ..checks import check_count
from ..drawing import draw_label
from ..timing import Stopwatch
from . import Inputs, Task
from .picture import PictureTask, class_scores
from .tensors import Tensors


class Classification(Tensors):
    """The module's outputs, and what they mean."""

    probabilities: np.ndarray  # of every class
    classes: np.ndarray  # the likeliest, best first: indices into `names`
    scores: np.ndarray  # their probabilities
    names: list[str]

    @property
    def label(self) -> str:
        return self.names[self.classes[0]]

    def summary(self) -> Arrays:
        labels = np.array([self.names[index] for index in self.classes])
        return {"classes": self.classes, "labels": labels, "scores": self.scores}

    def headline(self) -> str:
        return f"{self.label} {self.scores[0]:.2f}"


class ClassificationTask(PictureTask):
    draws, saves = Task.draws, Task.saves

    def __init__(
        self,
        sessions: Sessions,
        preprocessing: dict[str, Any],
        outputs: list[str],
        classes: list[str],
        probabilities: bool,
        top: int = 5,
    ) -> None:
        """`probabilities` tells that the module ends in its own softmax or sigmoid."""
        super().__init__(sessions, preprocessing, outputs)
        check_count("top", top)
        self.classes, self.probabilities, self.top = classes, probabilities, int(top)

    def run(self, inputs: Inputs, clock: Stopwatch) -> Classification:
        result = Classification(super().run(inputs, clock))
        scores = class_scores(result[self.outputs[0]], self.probabilities).ravel()
        result.classes, result.names = np.argsort(-scores, kind="stable")[: self.top], self.classes
        if not self.probabilities:
            scores = np.exp(scores - scores.max())
            scores /= scores.sum()
        result.probabilities, result.scores = scores, scores[result.classes]
        return result

    def draw(self, inputs: Inputs, result: Classification) -> np.ndarray:
        canvas = inputs[0].copy()
        draw_label(canvas, (0, 0), int(result.classes[0]), self.classes, result.scores[0])
        return canvas


TASK = ClassificationTask
