"""Runs a model over files, folders and videos, and saves what it draws."""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from . import video
from .destinations import destinations_for
from .errors import AlightError
from .files import write_arrays
from .model import Model
from .progress import for_each, track
from .sources import Source, find_sources

DECODERS = 4  # files that are decoded at once, at most


class Answer(NamedTuple):
    source: str
    frame: int | None  # of a video
    result: Any  # or an Outage


def run(
    model: Model, inputs: Iterable[video.VideoLike], save: str | os.PathLike[str] | None = None
) -> Generator[Answer, None, None]:
    """`save` is a folder, or a file for a single input. A bad file is reported, and raised once the others are done."""
    sources = find_sources(inputs, type(model.task))
    destinations = destinations_for(sources, Path(save), model.task) if save else [None] * len(sources)

    if any(video.is_endless(source.locations[0]) for source in sources[:-1]):
        raise AlightError("A camera never ends, so nothing can come after it. Run one command for each camera.")

    def answers(job: tuple[Source, Path | None]) -> Iterator[Answer]:
        inputs = next(prepared)
        return _run_video(model, *job) if job[0].is_video else _run_file(model, *job, inputs)

    description = None if any(source.is_video for source in sources) else "Running"  # a video has its own bar
    with contextlib.closing(_prepared(model, sources)) as prepared:
        yield from for_each(list(zip(sources, destinations, strict=True)), answers, description)


def _prepared(model: Model, sources: list[Source]) -> Generator[Callable[[], Any], None, None]:
    """For each source, a way to get its inputs. The next files are decoded while the last one runs."""
    if model.task.takes_several:  # a pair or a stack may fill the memory
        yield from (functools.partial(model.task.prepare, source.locations) for source in sources)
        return
    with ThreadPoolExecutor(workers := min(model.threads, DECODERS)) as pool:
        pending: deque[Callable[[], Any]] = deque()
        for source in sources:
            pending.append(list if source.is_video else pool.submit(model.task.prepare, source.locations).result)
            if len(pending) > workers:
                yield pending.popleft()
        yield from pending


def _run_file(model: Model, source: Source, destination: Path | None, prepared: Callable[[], Any]) -> Iterator[Answer]:
    try:
        result = model.answer_prepared(inputs := prepared())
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
        contextlib.closing(model.follow(frames)) as events,
        video.video_writer(destination, frames.rate) if destination else contextlib.nullcontext() as write,
    ):
        for event, result in track(events, source.name.name, frames.length):
            if isinstance(event, video.Outage):
                yield Answer(frames.name, None, event)
                continue
            if write:
                write(model.task.draw([event.pixels], result))
            yield Answer(frames.name, event.number, result)
