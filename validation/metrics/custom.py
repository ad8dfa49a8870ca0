"""The user's own metric: `function(result, reference, path)` scores one sample from 0 to 1."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ...runtime.errors import AlightError
from ..user_code import failure, find_function, short_name
from . import Metric, Scorer


class CustomMetric(Metric):
    """Each sample's label is its path. Mere agreement with PyTorch, which ranks the layers, is still the task's."""

    def __init__(self, usual: Metric, function: Scorer | str) -> None:
        super().__init__(usual.task, usual.settings)
        self._usual, self._function = usual, find_function(function) if isinstance(function, str) else function
        self.name = short_name(function) if isinstance(function, str) else getattr(function, "__name__", "a function")
        self.description, self.samples, self.for_ranges = f"the mean of {self.name}", usual.samples, usual.for_ranges
        self.fewest = usual.fewest

    def samples_in(self, files: list[Path]) -> list[tuple[Path, ...]]:
        return self._usual.samples_in(files)

    def shown(self, paths: tuple[Path, ...]) -> Sequence[Any]:
        return self._usual.shown(paths)

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Path]:
        return {file: file for file in files}

    def record(self, result: Any, reference: Any, label: Path | None) -> float | None:
        if label is None:
            usual = self._usual.record(result, reference, None)
            return None if usual is None else self._usual.score([usual])
        try:
            score = None if (found := self._function(result, reference, label)) is None else float(found)
        except Exception as error:
            raise failure(f"On {label}, the metric {self.name}", error) from error
        if score is not None and not -1e-6 <= score <= 1 + 1e-6:
            raise AlightError(
                f"A metric runs from 0 to 1, higher being better, and {self.name} gives {score} on {label}."
            )
        return score

    def score(self, records: Sequence[float]) -> float:
        return fmean(records)

    def figures(self, labelled: Sequence[float]) -> dict[str, float]:
        return {str(self.name): self.score(labelled)}
