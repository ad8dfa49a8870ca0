"""A user's folder of samples, read one at a time."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.errors import AlightError
from ..runtime.images import find_files
from ..runtime.tasks import task_class
from .metrics import metric_for


class Example(NamedTuple):
    name: str  # within the folder, so that reports hold no path of this machine
    path: Path
    label: Any | None


def read_data(folder: str | os.PathLike[str], task: str) -> list[Example]:
    folder, suffixes = Path(folder), task_class(task).suffixes
    if not folder.is_dir():
        raise AlightError(f"There is no data folder at {folder}.")
    files = find_files(folder, suffixes)
    if not files:
        raise AlightError(f"The data folder {folder} holds no samples: no file ends in {', '.join(sorted(suffixes))}.")
    labels = metric_for(task).read_labels(folder, files)
    names = (os.fsencode(file.relative_to(folder)).decode(errors="replace") for file in files)
    return [Example(name, file, labels.get(file)) for name, file in zip(names, files, strict=True)]
