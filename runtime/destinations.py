"""Where `--save` puts each result. It never replaces an input."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import video
from .errors import AlightError
from .images import SUFFIXES
from .sources import Source
from .tasks import Task

OTHER_FILES = {".json", ".geojson", ".gpkg", ".shp", ".csv", ".txt", ".npy"}  # which nobody means as a folder


def destinations_for(sources: list[Source], save: Path, task: Task[Any]) -> list[Path]:
    """One for each source. None is an input, and no two are the same."""
    if re.match(r"(?i)(rtsp|rtmp|http)s?:/", str(save)):
        raise AlightError("--save takes a folder or a file, and no URL.")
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


def check_not_replaced(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    originals = {_identity(path) for path in inputs if path.exists()}
    if clash := next((path for path in outputs if path.exists() and _identity(path) in originals), None):
        raise AlightError(f"Saving there would replace the input {clash}. Choose another path with --save.")


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino
