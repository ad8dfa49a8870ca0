"""How good a task's results are, from 0 to 1. Each metric is a module named after its task, with a class `METRIC`."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ...runtime.backends import Sessions
from ...runtime.tasks import Task, make_task, task_class

Scorer = Callable[[Any, Any, Path], float | None]


class Metric(ABC):
    description: str
    name: str | None = None  # of the user's own function
    fewest: int = 5  # that show what the model looks for, to steer a search by
    samples: int = 128  # enough to tell a drop of one point from none
    for_ranges: int = 512  # beyond which samples add time and no knowledge
    overrides: ClassVar[dict[str, Any]] = {}  # of the task's settings, while it is judged

    def __init__(self, task: str, settings: Mapping[str, Any]) -> None:
        self.task, self.settings = task, settings

    def task_on(self, sessions: Sessions) -> Task[Any]:
        return make_task(self.task, sessions, self.settings, self.overrides)

    def samples_in(self, files: list[Path]) -> list[tuple[Path, ...]]:
        return task_class(self.task).samples_in(files)

    def shown(self, paths: tuple[Path, ...]) -> Sequence[Any]:
        """What the task is given for a sample."""
        return paths

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Any]:
        """By the first file of each sample."""
        return {}

    def read_described(self, description: Path, folder: Path, files: list[Path]) -> dict[Path, Any]:
        """Where the user named the set by its YAML file."""
        return self.read_labels(folder, files)

    @abstractmethod
    def record(self, result: Any, reference: Any, label: Any | None) -> Any | None:
        """What `score` needs of one result, against the label or else PyTorch's result. None if that tells nothing."""

    @abstractmethod
    def score(self, records: Sequence[Any]) -> float: ...

    def figures(self, labelled: Sequence[Any]) -> dict[str, float]:
        """What else a reader wants to know of the records of labelled samples."""
        return {}


def metric_for(task: str, settings: Mapping[str, Any] | None = None, own: Scorer | str | None = None) -> Metric:
    """`own` is the user's function, or its `file.py:function`."""
    from .custom import CustomMetric

    usual = importlib.import_module(f".{task}", __name__).METRIC(task, settings or {})
    return usual if own is None else CustomMetric(usual, own)
