"""A task is one kind of job: pre-processing, one or more networks, and decoding into a typed result.

Calibration, validation, benchmarks and production all run the same task, over different sessions.
Each is a module here that names its class `TASK`.
"""

import importlib
import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ..backends import Arrays, Sessions
from ..errors import AlightError
from ..images import SUFFIXES, as_rgb
from ..timing import Stopwatch

Inputs = Sequence[np.ndarray]
R = TypeVar("R")


@dataclass(eq=False)
class Result:
    """Parallel arrays in the input's own pixels, and the milliseconds that each stage took."""

    timings: dict[str, float] = field(default_factory=dict, kw_only=True, repr=False)

    def arrays(self) -> Arrays:
        return {item.name: getattr(self, item.name) for item in fields(self) if not item.kw_only}


class Task(ABC, Generic[R]):
    takes_images: ClassVar[bool] = True
    suffixes: ClassVar[set[str]] = SUFFIXES  # of the files that hold one sample

    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions

    @abstractmethod
    def run(self, inputs: Inputs, clock: Stopwatch) -> R:
        """Answer for one sample, keeping no state."""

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
