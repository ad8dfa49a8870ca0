"""Top-1 accuracy, with each photo's class taken from its folder."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...runtime.errors import AlightError
from ...runtime.progress import log
from ...runtime.tasks.classification import Classification
from ..splits import PARTS
from . import Metric


class ClassificationMetric(Metric):
    description = "top-1 accuracy; without labels, how likely PyTorch finds the chosen class, as a share of its own"
    samples = 256

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, int]:
        """Folders are named as the classes are, or else stand for them in the order of their names."""
        names = self.settings["classes"]
        folders = {file: name for file in files if (name := _class_folder(file.relative_to(folder)))}
        found, known = sorted(set(folders.values())), {}
        for index, name in reversed(list(enumerate(names))):
            known[_plain(name)] = index
        named = names != [str(index) for index in range(len(names))]
        if named and all(_plain(name) in known for name in found):
            return {file: known[_plain(name)] for file, name in folders.items()}
        if len(found) == len(names) and not (named and any(_plain(name) in known for name in found)):
            log.info("The %d folders stand for the classes in the order of their names, as in ImageFolder.", len(found))
            return {file: found.index(name) for file, name in folders.items()}
        if all(name.isdecimal() and int(name) < len(names) for name in found):
            return {file: int(name) for file, name in folders.items()}
        stray = next(name for name in found if _plain(name) not in known)
        if any(_plain(name) in known for name in found):
            raise AlightError(f"The folder {stray!r} in {folder} is none of the model's classes, as the others are.")
        log.warning(
            "Folders such as %r name no class of the model, so they give no labels. --classes names them.", stray
        )
        return {}

    def record(self, result: Classification, reference: Classification, label: int | None) -> tuple[float, float]:
        """What was earned, and what could have been. A near tie that tips the other way costs next to nothing."""
        if label is not None:
            return float(result.classes[0] == label), 1.0
        above_chance = reference.probabilities.astype(np.float64) - reference.probabilities.mean()
        return float(above_chance[result.classes[0]]), float(above_chance.max())

    def score(self, records: Sequence[tuple[float, float]]) -> float:
        earned, possible = np.sum(records, axis=0)
        return max(float(earned / possible), 0) if possible > 0 else 1.0

    def figures(self, labelled: Sequence[tuple[float, float]]) -> dict[str, float]:
        return {"top-1": 100 * self.score(labelled)}


def _class_folder(path: Path) -> str | None:
    return next((part for part in path.parent.parts if part.casefold() not in PARTS), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).casefold())


METRIC = ClassificationMetric
