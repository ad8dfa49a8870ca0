"""A task is one kind of job: pre-processing, one or more networks, and decoding into a typed result.

Calibration, validation, benchmarks and production all run the same task, over different sessions.
Each is a module here that names its class `TASK`.
"""

import importlib
import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ..backends import Arrays, Sessions
from ..errors import AlightError
from ..images import SUFFIXES, as_rgb, shrunk, write_image
from ..timing import Stopwatch

Inputs = Sequence[np.ndarray]
R = TypeVar("R")
KEPT_SIDE = 640


class Result:
    """Parallel arrays in the input's own pixels, and the milliseconds that each stage took."""

    timings: dict[str, float]
    frame: int | None = None  # in a stream
    dropped: int = 0  # frames of a live source that were passed over since the last result
    outage: float = 0.0  # seconds for which it was lost since then

    def arrays(self) -> Arrays:
        return {item.name: getattr(self, item.name) for item in fields(self) if not item.kw_only}  # pyright: ignore

    def summary(self) -> Arrays:
        """What is worth printing: all, unless it has a value for each pixel."""
        return self.arrays()

    def headline(self) -> str:
        return ", ".join(f"{name} {np.shape(array)}" for name, array in self.summary().items())

    def with_red_and_blue_swapped(self) -> "Result":
        """For a result that holds a picture."""
        return self


class Task(ABC, Generic[R]):
    draws: ClassVar[bool] = True
    takes_video: ClassVar[bool] = True
    takes_several: ClassVar[bool] = False
    saves: ClassVar[tuple[str, ...]] = (".jpg", ".jpeg", ".png", ".webp")  # a saved result's endings, the usual first
    suffixes: ClassVar[set[str]] = SUFFIXES  # of the files that hold one sample

    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions

    @abstractmethod
    def run(self, inputs: Inputs, clock: Stopwatch) -> R:
        """Answer for one sample, keeping no state."""

    @staticmethod
    def samples_in(files: list[Path]) -> list[tuple[Path, ...]]:
        """Which of a folder's files go together."""
        return [(file,) for file in files]

    def tracker(self) -> Callable[[Inputs, Stopwatch], R]:
        """A `run` for the consecutive frames of one stream, which may carry state from each to the next."""
        return self.run

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        """Turn what a user passes into what `run` takes."""
        if len(inputs) != 1:
            raise AlightError(f"This model takes one image at a time, not {len(inputs)}.")
        return [as_rgb(inputs[0], bgr)]

    def draw(self, inputs: Inputs, result: R) -> np.ndarray:
        raise AlightError("This model's results cannot be drawn.")

    def save(self, path: Path, inputs: Inputs, result: R) -> None:
        write_image(path, self.draw(inputs, result))

    def excerpt(self, inputs: Inputs) -> Inputs:
        """Inputs like these that are small enough to keep in a bundle."""
        return [shrunk(image, KEPT_SIDE) for image in inputs]

    def infer(self, network: str, inputs: Arrays, clock: Stopwatch) -> Arrays:
        clock.lap("preprocess")
        try:
            outputs = self.sessions[network](inputs)
        except Exception as error:  # engines share no class of error; an index out of range is the usual cause
            raise AlightError(f"The network refuses this input: {error}") from error
        clock.lap("inference")
        return outputs

    def __call__(self, inputs: Inputs) -> R:
        return self.run(inputs, Stopwatch())


def task_class(name: str) -> type[Task[Any]]:
    if name not in {module.name for module in pkgutil.iter_modules(__path__)}:
        raise AlightError(f"This Alight does not know the task {name!r}: upgrade Alight.")
    return importlib.import_module(f".{name}", __name__).TASK


def make_task(name: str, sessions: Sessions, stored: Mapping[str, Any], asked: Mapping[str, Any] = {}) -> Task[Any]:
    """A user may ask for the settings that have a default. The others describe the networks."""
    task = task_class(name)
    free = [key for key, item in inspect.signature(task).parameters.items() if item.default is not item.empty]
    if unknown := asked.keys() - free:
        raise AlightError(f"The {name} task has no setting {min(unknown)!r}. It has: {', '.join(free) or 'none'}.")
    return task(sessions, **{**stored, **asked})
