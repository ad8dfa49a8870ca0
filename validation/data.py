"""A user's folder of samples, read one at a time."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.backends import Sessions
from ..runtime.errors import AlightError
from ..runtime.images import find_files
from ..runtime.progress import log, track
from ..runtime.tasks import Task, task_class
from .metrics import Metric, metric_for

# The folders of a data set's held-out samples.
VALIDATION, TEST = ("val", "valid", "validation"), ("test", "query", "bounding_box_test")
HELD_OUT = VALIDATION + TEST
TRIED, LOWEST_SCORE = 32, 0.05  # labels on which the model itself scores less are not of what it finds


class Example(NamedTuple):
    name: str  # within the folder, so that reports hold no path of this machine
    paths: tuple[Path, ...]
    label: Any  # None if it has none
    shown: Callable[[tuple[Path, ...]], Sequence[Any]] = tuple  # makes the task's inputs of them

    @property
    def inputs(self) -> Sequence[Any]:
        return self.shown(self.paths)

    def lies_in(self, *folders: str) -> bool:
        return any(part.casefold() in folders for part in Path(self.name).parent.parts)


def read_data(folder: str | os.PathLike[str], task: str, settings: Mapping[str, Any] | None = None) -> list[Example]:
    folder, suffixes = Path(folder), task_class(task).suffixes
    if not folder.is_dir():
        raise AlightError(f"There is no data folder at {folder}.")
    files = find_files(folder, suffixes)
    if not files:
        raise AlightError(f"The data folder {folder} holds no samples: no file ends in {', '.join(sorted(suffixes))}.")
    metric = metric_for(task, settings)
    samples = metric.samples_in(files)
    labels = metric.read_labels(folder, [paths[0] for paths in samples])
    names = (os.fsencode(paths[0].relative_to(folder)).decode(errors="replace") for paths in samples)
    return [
        Example(name, paths, labels.get(paths[0]), metric.shown) for name, paths in zip(names, samples, strict=True)
    ]


def spread(examples: list[Example], most: int) -> list[Example]:
    return examples if len(examples) <= most else [examples[i * len(examples) // most] for i in range(most)]


def check_readable(examples: list[Example], task: Task[Any]) -> None:
    """Before long work, so that a bad file does not waste it."""
    errors = []
    for example in track(examples, "Reading samples"):
        try:
            task.prepare(example.inputs)
        except AlightError as error:
            errors.append(str(error))
    if errors:
        raise AlightError("\n".join([f"{len(errors)} of the samples cannot be used.", *errors[:20]]))


def labelled_records(examples: list[Example], metric: Metric, sessions: Sessions) -> list[Any]:
    """How these sessions do against each example's label."""
    task = metric.task_on(sessions)
    results = (task(task.prepare(example.inputs)) for example in examples)
    return [metric.record(result, result, example.label) for result, example in zip(results, examples, strict=True)]


def fitting_labels(examples: list[Example], metric: Metric, reference: Sessions) -> list[Example]:
    """Without their labels, if the reference scores next to nothing on those: no variant could then drop below it."""
    records = labelled_records(spread([item for item in examples if item.label is not None], TRIED), metric, reference)
    if not records or metric.score(records) >= LOWEST_SCORE:
        return examples
    log.warning(
        "The model itself scores only %.3f on these labels. Are their units and classes right? "
        "They are left out, and variants are judged by their agreement with it.",
        metric.score(records),
    )
    return [example._replace(label=None) for example in examples]


def own_split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """What may be learnt from, and the data set's validation or else test samples. No split unless it has both."""
    rest = [example for example in examples if not example.lies_in(*HELD_OUT)]
    validation = [example for example in examples if example.lies_in(*VALIDATION)]
    held_out = validation or [example for example in examples if example.lies_in(*TEST)]
    return (rest, held_out) if rest else (examples, [])


def training_split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Samples to learn from, and others to judge by. A test folder is neither."""
    training, held_out = own_split([example for example in examples if not example.lies_in(*TEST)])
    if held_out:
        return training, held_out
    if len(training) < 2:
        raise AlightError(f"Training needs at least two samples outside test folders, and there are {len(training)}.")
    log.warning("The data has no val folder, so every tenth sample is held out to judge by.")
    return [example for index, example in enumerate(training) if index % 10], training[::10]
