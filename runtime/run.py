"""Runs a model over files, folders and videos, and saves what it draws."""

import contextlib
import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import video
from .errors import AlightError
from .files import staged
from .images import SUFFIXES, write_image
from .model import Model
from .progress import log, track
from .sources import Source, find_sources


class Answer(NamedTuple):
    source: str
    frame: int | None  # of a video
    result: Any


def run(
    model: Model, inputs: Iterable[video.VideoLike], save: str | os.PathLike[str] | None = None
) -> Iterator[Answer]:
    """`save` is a folder, or a file for a single input. A bad file is reported, and raised once the others are done."""
    sources = find_sources(inputs, type(model.task))
    failures = []
    destinations = _destinations(sources, Path(save), model.task.takes_images) if save else [None] * len(sources)
    pairs = list(zip(sources, destinations, strict=True))
    for source, destination in pairs if any(source.is_video for source in sources) else track(pairs, "Running"):
        try:
            yield from (_run_video if source.is_video else _run_file)(model, source, destination)
        except AlightError as error:
            if len(sources) == 1:
                raise
            log.error("%s", error)
            failures.append(error)
    if failures:
        raise AlightError(f"{len(failures)} of {len(sources)} inputs failed. The first: {failures[0]}")


def _run_file(model: Model, source: Source, destination: Path | None) -> Iterator[Answer]:
    inputs = model.task.prepare([source.location])
    result = model.answer(inputs)
    if destination and model.task.takes_images:
        write_image(destination, model.task.draw(inputs, result))
    elif destination:
        with staged(destination) as draft, zipfile.ZipFile(draft, "w") as archive:  # `savez` reserves some names
            for name, array in result.arrays().items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)
    yield Answer(str(source.location), None, result)


def _run_video(model: Model, source: Source, destination: Path | None) -> Iterator[Answer]:
    frames, tracker = video.Video(source.location), model.task.tracker()
    with video.video_writer(destination, frames.rate) if destination else contextlib.nullcontext() as write:
        for index, frame in enumerate(track(frames, source.name.name, frames.length)):
            result = model.answer([frame], tracker)
            if write:
                write(model.task.draw([frame], result))
            yield Answer(frames.name, index, result)


def _destinations(sources: list[Source], save: Path, draws: bool) -> list[Path]:
    """One for each source. None is an input, and no two are the same."""
    names_a_file = save.suffix.lower() in (SUFFIXES | video.SUFFIXES if draws else {".npz"}) and not save.is_dir()
    if names_a_file and len(sources) == 1:
        chosen = [save]
    elif names_a_file or save.is_file():
        raise AlightError(f"Cannot save as {save}: give a folder, or for one input a file of the result's kind.")
    else:
        chosen, counts = [], {}
        for source in sources:
            writable = video.CODECS if source.is_video else (".jpg", ".jpeg", ".png", ".webp") if draws else (".npz",)
            name = (
                source.name if source.name.suffix.lower() in writable else Path(f"{source.name}{next(iter(writable))}")
            )
            unique = name
            while (key := str(unique).casefold()) in counts:
                counts[str(name).casefold()] += 1
                unique = name.with_stem(f"{name.stem}-{counts[str(name).casefold()]}")
            counts[key] = 1
            chosen.append(save / unique)
    originals = {_identity(source.location) for source in sources if isinstance(source.location, Path)}
    if clash := next((path for path in chosen if path.exists() and _identity(path) in originals), None):
        raise AlightError(f"Saving there would replace the input {clash}. Choose another path with --save.")
    return chosen


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat() if path.exists() else path.lstat()
    return status.st_dev, status.st_ino
