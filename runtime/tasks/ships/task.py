"""From a chip to its embedding."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import Image

from ...backends import Arrays, Sessions
from ...errors import AlightError
from ...timing import Stopwatch
from .. import Inputs, Result, Task
from .chips import MODALITIES, Chip

WIDTH, HEIGHT = 128, 256


@dataclass(eq=False)
class Ship(Result):
    embedding: np.ndarray  # of unit length
    modality: str = field(kw_only=True)
    metres: tuple[float, float] = field(kw_only=True)  # the chip's width and height


class ShipsTask(Task[Ship]):
    draws = takes_video = False
    saves = (".npz",)

    def __init__(self, sessions: Sessions, modality: str | None = None, metres_per_pixel: float | None = None) -> None:
        super().__init__(sessions)
        self._usual = Chip("", modality, metres_per_pixel)

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        if len(inputs) == 2 and np.shape(inputs[1]) == (3,):  # prepared before
            return inputs
        if len(inputs) != 1:
            raise AlightError(f"This model takes one chip at a time, not {len(inputs)}.")
        chip = inputs[0] if isinstance(inputs[0], Chip) else Chip(inputs[0])
        told = {name: value for name, value in vars(chip).items() if value is not None}
        return replace(self._usual, **told).prepared(bgr)

    def run(self, inputs: Inputs, clock: Stopwatch) -> Ship:
        sar, width, height = inputs[1].tolist()
        features = self.infer("embedder", network_inputs(*inputs), clock)["features"][0]
        return Ship(features / np.linalg.norm(features), modality=MODALITIES[int(sar)], metres=(width, height))

    def excerpt(self, inputs: Inputs) -> Inputs:
        return [stretched(inputs[0]), inputs[1]]


def network_inputs(pixels: np.ndarray, facts: np.ndarray) -> Arrays:
    sar, width, height = facts
    size = [(width / 93 - 0.434) / 0.031, (height / 427 - 0.461) / 0.031, height / width]  # the authors' scaling
    return {"chip": stretched(pixels)[None], "sar": np.array([[sar]], np.float32), "size": np.array([size], np.float32)}


def stretched(pixels: np.ndarray) -> np.ndarray:
    """With Pillow's filter, which the weights were trained behind."""
    return np.array(Image.fromarray(pixels).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))
