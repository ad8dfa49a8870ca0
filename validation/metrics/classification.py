"""Top-1 accuracy, with each photo's class taken from its folder."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ...runtime.errors import AlightError
from ...runtime.progress import log
from ...runtime.tasks.classification import Classification
from ..splits import split_folders
from . import Metric


class ClassificationMetric(Metric):
    description = "top-1 accuracy; without labels, how likely PyTorch finds the chosen class, as a share of its own"
    samples = 256

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, int]:
        """Folders are named as the classes are, or else stand for them in the order of their names."""
        names = self.settings["classes"]
        known = {_plain(name): index for index, name in reversed(list(enumerate(names)))}
        folders = _class_folders({file: file.relative_to(folder).parent.parts for file in files}, known)
        found = sorted(set(folders.values()))
        named = names != [str(index) for index in range(len(names))]
        if named and all(_plain(name) in known for name in found):
            return {file: known[_plain(name)] for file, name in folders.items()}
        if len(found) == len(names) and not (named and any(_plain(name) in known for name in found)):
            log.info("As in ImageFolder, the folders from %r to %r are the classes in order.", found[0], found[-1])
            return {file: found.index(name) for file, name in folders.items()}
        if all(name.isdecimal() and int(name) < len(names) for name in found):
            return {file: int(name) for file, name in folders.items()}
        stray = next(name for name in found if _plain(name) not in known)
        if any(_plain(name) in known for name in found):
            raise AlightError(f"The folder {stray!r} in {folder} is none of the model's classes, though others are.")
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


def _class_folders(paths: dict[Path, tuple[str, ...]], known: Collection[str]) -> dict[Path, str]:
    """The folder that names a class; or else the first, below a split's folder and any that wraps the whole set."""
    while min(map(len, paths.values()), default=0) > 1 and len({parts[0] for parts in paths.values()}) == 1:
        paths = {file: parts[1:] for file, parts in paths.items()}
    found, splits = {}, split_folders(paths.values())
    for file, parts in paths.items():
        parts = [part for part in parts if part.casefold() != "images"]
        parts = parts[1:] if parts and parts[0] in splits and (parts[1:] or _plain(parts[0]) not in known) else parts
        if parts:
            found[file] = next((part for part in parts if _plain(part) in known and not part.isdecimal()), parts[0])
    return found


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).casefold())


METRIC = ClassificationMetric
