"""How good a task's results are, from 0 to 1. Each metric is a module named after its task, with a class `METRIC`."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar


class Metric(ABC):
    description: ClassVar[str]

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Any]:
        return {}

    @abstractmethod
    def record(self, result: Any, reference: Any, label: Any | None) -> Any | None:
        """What `score` needs of one result, against the label or else PyTorch's result. None if that tells nothing."""

    @abstractmethod
    def score(self, records: Sequence[Any]) -> float: ...

    def figures(self, labelled: Sequence[Any]) -> dict[str, float]:
        """What else a reader wants to know of the records of labelled samples."""
        return {}


def metric_for(task: str) -> Metric:
    return importlib.import_module(f".{task}", __name__).METRIC()
