"""A user's folder of samples, read one at a time."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.errors import AlightError
from ..runtime.images import find_files
from ..runtime.progress import log
from ..runtime.tasks import task_class
from .metrics import metric_for

VALIDATION = ("val", "valid", "validation")  # the folders of a data set's held-out samples


class Example(NamedTuple):
    name: str  # within the folder, so that reports hold no path of this machine
    path: Path
    label: Any | None

    def lies_in(self, *folders: str) -> bool:
        return any(part.casefold() in folders for part in Path(self.name).parent.parts)


def read_data(folder: str | os.PathLike[str], task: str, settings: Mapping[str, Any] | None = None) -> list[Example]:
    folder, suffixes = Path(folder), task_class(task).suffixes
    if not folder.is_dir():
        raise AlightError(f"There is no data folder at {folder}.")
    files = find_files(folder, suffixes)
    if not files:
        raise AlightError(f"The data folder {folder} holds no samples: no file ends in {', '.join(sorted(suffixes))}.")
    labels = metric_for(task, settings).read_labels(folder, files)
    names = (os.fsencode(file.relative_to(folder)).decode(errors="replace") for file in files)
    return [Example(name, file, labels.get(file)) for name, file in zip(names, files, strict=True)]


def own_split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """The rest, and the data set's validation samples. Those are empty unless it has both kinds."""
    rest = [example for example in examples if not example.lies_in(*VALIDATION)]
    return (rest, [example for example in examples if example.lies_in(*VALIDATION)]) if rest else (examples, [])


def training_split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Samples to learn from, and others to judge by. A test folder is neither."""
    training, held_out = own_split([example for example in examples if not example.lies_in("test")])
    if held_out:
        return training, held_out
    if len(training) < 2:
        raise AlightError(f"Training needs at least two samples outside test folders, and there are {len(training)}.")
    log.warning("The data has no val folder, so every tenth sample is held out to judge by.")
    return [example for index, example in enumerate(training) if index % 10], training[::10]
