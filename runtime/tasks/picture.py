"""A user's own network with declared pre-processing: an image in, and a dict of the module's outputs."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from ..backends import Sessions
from ..errors import AlightError
from ..preprocessing import Preprocessing
from ..timing import Stopwatch
from . import Inputs, Task
from .tensors import Tensors


class PictureTask(Task[Any]):
    draws = False
    saves = (".npz",)

    def __init__(self, sessions: Sessions, preprocessing: dict[str, Any], outputs: list[str]) -> None:
        super().__init__(sessions)
        self.preprocessing, self.outputs = msgspec.convert(preprocessing, Preprocessing), outputs

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        if any(np.ndim(item) == 4 for item in inputs if hasattr(item, "shape")):
            raise AlightError("This model does its own pre-processing: pass it a path or an image, and not a batch.")
        return super().prepare(inputs, bgr)

    def run(self, inputs: Inputs, clock: Stopwatch) -> Tensors:
        found = self.infer("network", {"pixels": self.preprocessing(inputs[0])}, clock)
        return Tensors({name: found[name] for name in self.outputs})


def class_scores(output: np.ndarray, probabilities: bool) -> np.ndarray:
    """From a batch of one to a row for each class. A single output is the second of two classes."""
    rows = output[0] if output.ndim > 1 else output.reshape(-1)
    return rows if len(rows) > 1 else np.concatenate([1 - rows if probabilities else np.zeros_like(rows), rows])


TASK = PictureTask
