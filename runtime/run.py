"""Runs a model over files, folders and videos, and saves what it draws."""

import contextlib
import os
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import video
from .ahead import ahead
from .errors import AlightError
from .files import check_not_replaced, write_arrays
from .images import SUFFIXES
from .model import Model
from .progress import for_each, track
from .sources import Source, find_sources
from .tasks import Inputs, Task

OTHER_FILES = {".json", ".geojson", ".gpkg", ".shp", ".csv", ".txt", ".npy"}  # which nobody means as a folder


class Answer(NamedTuple):
    source: str
    frame: int | None  # of a video
    result: Any  # or an Outage


def run(
    model: Model, inputs: Iterable[video.VideoLike], save: str | os.PathLike[str] | None = None
) -> Generator[Answer, None, None]:
    """`save` is a folder, or a file for a single input. A bad file is reported, and raised once the others are done."""
    sources = find_sources(inputs, type(model.task))
    destinations = _destinations(sources, Path(save), model.task) if save else [None] * len(sources)

    if any(video.is_camera(source.locations[0]) for source in sources[:-1]):
        raise AlightError("A camera never ends, so nothing can come after it. Run one command for each camera.")

    def answers(job: tuple[Source, Path | None]) -> Iterator[Answer]:
        inputs = next(prepared)
        return _run_video(model, *job) if job[0].is_video else _run_file(model, *job, inputs)

    description = None if any(source.is_video for source in sources) else "Running"  # a video has its own bar
    with contextlib.closing(_prepared(model.task, sources)) as prepared:
        yield from for_each(list(zip(sources, destinations, strict=True)), answers, description)


def _prepared(task: Task[Any], sources: list[Source]) -> Generator[Inputs | AlightError | None, None, None]:
    """The next file is decoded while the last one runs. Not so a pair or a stack, which may fill the memory."""

    def prepare(source: Source) -> Inputs | AlightError | None:
        try:
            return None if source.is_video else task.prepare(source.locations)
        except AlightError as error:
            return error

    prepared = (prepare(source) for source in sources)
    return prepared if task.takes_several else ahead(lambda _: prepared, 1)


def _run_file(model: Model, source: Source, destination: Path | None, inputs: Any) -> Iterator[Answer]:
    try:
        if isinstance(inputs, AlightError):
            raise inputs
        result = model.answer(inputs)
    except AlightError as error:
        named = any(str(location) in str(error) for location in source.locations)
        raise error if named else AlightError(f"{source.locations[0]}: {error}") from None
    if destination and destination.suffix.lower() == ".npz":
        write_arrays(destination, result.arrays())
    elif destination:
        model.task.save(destination, inputs, result)
    yield Answer(str(source.locations[0]), None, result)


def _run_video(model: Model, source: Source, destination: Path | None) -> Iterator[Answer]:
    frames = video.Video(source.locations[0])
    with (
        video.video_writer(destination, frames.rate) if destination else contextlib.nullcontext() as write,
        contextlib.closing(model.follow(frames)) as events,
    ):
        for event, result in track(events, source.name.name, frames.length):
            if isinstance(event, video.Outage):
                yield Answer(frames.name, None, event)
                continue
            if write:
                write(model.task.draw([event.pixels], result))
            yield Answer(frames.name, event.number, result)


def _destinations(sources: list[Source], save: Path, task: Task[Any]) -> list[Path]:
    """One for each source. None is an input, and no two are the same."""
    endings = {".npz", *task.saves, *(SUFFIXES | video.SUFFIXES if task.draws else ())}
    if not task.draws and any(source.is_video for source in sources):
        raise AlightError("This model's results cannot be drawn into a video. --json prints them for each frame.")
    names_a_file = save.suffix.lower() in endings and not save.is_dir()
    if names_a_file and len(sources) == 1:
        chosen = [save]
    elif names_a_file or save.is_file() or (save.suffix.lower() in OTHER_FILES and not save.is_dir()):
        raise AlightError(f"Cannot save as {save}: give a folder, or for one input a file of the result's kind.")
    else:
        chosen, counts = [], {}
        for source in sources:
            writable = video.CODECS if source.is_video else task.saves
            name = (
                source.name if source.name.suffix.lower() in writable else Path(f"{source.name}{next(iter(writable))}")
            )
            unique = name
            while (key := str(unique).casefold()) in counts:
                counts[str(name).casefold()] += 1
                unique = name.with_stem(f"{name.stem}-{counts[str(name).casefold()]}")
            counts[key] = 1
            chosen.append(save / unique)
    inputs = [item for source in sources for item in source.locations if isinstance(item, Path)]
    check_not_replaced(inputs, chosen)
    if not names_a_file:  # among the inputs, a name that Alight made up may be that of another photo
        homes = {path.parent.resolve() for path in inputs}
        if clash := next((path for path in chosen if path.exists() and path.parent.resolve() in homes), None):
            raise AlightError(
                f"Saving there would replace {clash}, which lies among the inputs. Choose another folder."
            )
    return chosen
