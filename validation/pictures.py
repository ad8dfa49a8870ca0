"""Keeps the worst samples, drawn beside the reference's answer."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from ..runtime.images import eight_bit
from ..runtime.tasks import Inputs, Task
from .report import Picture

SIDE = 420


class WorstSamples:
    def __init__(self, task: Task[Any], count: int) -> None:
        self.task, self.count = task, count if task.draws else 0
        self.pictures: list[Picture] = []

    def offer(self, name: str, variant: str, drop: float, inputs: Inputs, reference: Any, result: Any) -> None:
        if len(self.pictures) < self.count or (self.pictures and drop > self.pictures[-1].drop):
            drawn = (_data_url(self.task.draw(inputs, answer)) for answer in (reference, result))
            self.pictures.append(Picture(name, variant, drop, *drawn))
            self.pictures = sorted(self.pictures, key=lambda picture: -picture.drop)[: self.count]


def _data_url(picture: np.ndarray) -> str:
    image, file = Image.fromarray(eight_bit(picture)), io.BytesIO()
    image.thumbnail((SIDE, SIDE))
    image.save(file, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
