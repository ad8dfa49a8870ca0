"""What a user says of their own model: how pictures are prepared for it, and what its output means."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..runtime.checks import check_choice
from ..runtime.errors import AlightError
from ..runtime.files import read_text
from ..runtime.preprocessing import Fit, Preprocessing, Resampling

TASKS = ("classification", "segmentation")
LARGEST = 8192  # pixels on a side

Numbers = float | Sequence[float]


@dataclass(frozen=True)
class Declaration:
    size: tuple[int, int] | None = None  # width and height; by default the example's
    mean: Numbers | None = None
    std: Numbers | None = None
    fit: str | None = None
    crop: float | None = None
    resample: str | None = None
    task: str | None = None
    classes: Sequence[str] | Mapping[Any, str] | str | os.PathLike[str] | None = (
        None  # names, or a file with one on each line
    )

    def __post_init__(self) -> None:
        if self.size is not None and len(self.size) != 2:
            raise AlightError(f"A size is a side, or a width and a height, not {self.size}.")

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    @classmethod
    def of_bundle(cls, task: str, settings: Mapping[str, Any]) -> "Declaration":
        if not (stored := dict(settings.get("preprocessing", {}))):
            return cls()
        size = stored.pop("width"), stored.pop("height")
        return cls(size, **stored, task=task if task in TASKS else None, classes=settings.get("classes"))

    def preprocessing(self, example: Sequence[int] | None, channels: int) -> Preprocessing:
        """`example` is the channels, height and width of the example input, if there is one; else `channels` counts."""
        fit: Any = self.fit or ("stretch" if self.crop is None else "crop")
        resample: Any = self.resample or "bilinear"
        check_choice("--fit", fit, get_args(Fit))
        check_choice("--resample", resample, get_args(Resampling))
        check_choice("--task", self.task or TASKS[0], TASKS)
        if self.classes is not None and not self.task:
            raise AlightError(f"--classes needs a --task: {' or '.join(TASKS)}.")
        if self.crop not in (None, 1) and not (fit == "crop" and 0.1 <= self.crop <= 1):
            raise AlightError("--crop is a share from 0.1 to 1, such as 0.875, and goes with --fit crop.")
        size = self.size or (example and (example[2], example[1]))
        if not size or not all(1 <= side <= LARGEST for side in size):
            raise AlightError(f"Give the input's size with --size, from 1 to {LARGEST} pixels on a side.")
        return Preprocessing(
            size[0], size[1], *self._scaling(example[0] if example else channels), fit, self.crop or 1.0, resample
        )

    def class_names(self, count: int) -> list[str]:
        if self.classes is None:
            return [str(index) for index in range(count)]
        named = self.classes
        if isinstance(named, Mapping):  # as `id2label`
            if sorted(map(str, named)) != sorted(map(str, range(len(named)))):
                raise AlightError("A map of classes leads from each number, 0, 1 and so on, to its name.")
            named = [named[key] for key in sorted(named, key=int)]
        lines = read_text(Path(named)).splitlines() if isinstance(named, (str, os.PathLike)) else map(str, named)
        if len(names := [line.strip() for line in lines if line.strip()]) != count:
            raise AlightError(f"--classes has {len(names)} names, one on each line, and the model has {count} classes.")
        return names

    def _scaling(self, channels: int) -> tuple[list[float], list[float]]:
        if self.mean is None or self.std is None:
            raise AlightError(
                "Say how the model's pixels were scaled in training: ImageNet's way is --mean 0.485,0.456,0.406 "
                "--std 0.229,0.224,0.225, and plain pixels from 0 to 1 are --mean 0 --std 1."
            )
        mean, std = (np.ravel(x).astype(float).tolist() for x in (self.mean, self.std))
        if {len(mean), len(std)} - {1, channels}:
            raise AlightError(f"--mean and --std have one number, or one for each of the {channels} channels.")
        if not (
            all(0 <= value <= 1 for value in mean) and all(0 < value <= 1 and math.isfinite(1 / value) for value in std)
        ):
            raise AlightError("--mean and --std are for pixels from 0 to 1, so divide those for 0 to 255 by 255.")
        return mean * (channels // len(mean)), std * (channels // len(std))
