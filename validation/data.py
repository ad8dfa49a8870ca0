"""A user's folder of samples, read one at a time."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.backends import Sessions
from ..runtime.errors import AlightError
from ..runtime.images import find_files
from ..runtime.progress import log, track
from ..runtime.tasks import Task, task_class
from .metrics import Metric
from .splits import SPLITS, descriptions, find_splits, root_of

TRIED, LOWEST_SCORE = 32, 0.05  # labels on which the model itself scores less are not of what it finds


class Example(NamedTuple):
    name: str  # within the folder, so that reports hold no path of this machine
    paths: tuple[Path, ...]
    label: Any  # None if it has none
    split: str = "train"  # or "val" or "test"
    shown: Callable[[tuple[Path, ...]], Sequence[Any]] = tuple  # makes the task's inputs of them

    @property
    def inputs(self) -> Sequence[Any]:
        return self.shown(self.paths)


def read_data(data: str | os.PathLike[str], metric: Metric) -> list[Example]:
    """`data` is a folder, or the YAML file of a set in Ultralytics' layout."""
    data, suffixes = Path(data), task_class(metric.task).suffixes
    described = data.suffix.lower() in (".yaml", ".yml") and data.is_file()
    if not (described or data.is_dir()):
        raise AlightError(f"There is no data folder at {data}.")
    folder, description = (root_of(data), data) if described else (data, next(iter(descriptions(data)), None))
    samples = metric.samples_in(find_files(folder, suffixes))
    if not samples:
        raise AlightError(f"The data folder {folder} holds no samples: no file ends in {', '.join(sorted(suffixes))}.")
    splits = find_splits(folder, [paths[0] for paths in samples], description)
    samples = [paths for paths in samples if paths[0] in splits]
    labels = metric.read_described(data, folder, [*splits]) if described else metric.read_labels(folder, [*splits])
    log.info("Found %d samples in %s, %d of them with labels.", len(samples), folder, len(labels))
    names = (os.fsencode(paths[0].relative_to(folder)).decode(errors="replace") for paths in samples)
    return [
        Example(name, paths, labels.get(paths[0]), splits[paths[0]], metric.shown)
        for name, paths in zip(names, samples, strict=True)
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
    records = [record for record in records if record is not None]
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
    rest, validation, test = ([example for example in examples if example.split == split] for split in SPLITS)
    held_out = validation or test
    return (rest, held_out) if rest else (examples, [])


def training_split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Samples to learn from, and others to judge by. A test folder is neither."""
    training, held_out = own_split([example for example in examples if example.split != "test"])
    if held_out:
        return training, held_out
    if len(training) < 2:
        raise AlightError(f"Training needs at least two samples outside test folders, and there are {len(training)}.")
    log.warning("The data has no val folder, so every tenth sample is held out to judge by.")
    return [example for index, example in enumerate(training) if index % 10], training[::10]
