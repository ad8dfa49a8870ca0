"""What users name on a command line: files, folders, videos, cameras and URLs."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from . import video
from .errors import AlightError
from .images import find_files
from .tasks import Task

LETTERED = re.compile(r"(.+)[-_ ][a-z]$")  # bee-A.jpg, bee-B.jpg


class Source(NamedTuple):
    locations: tuple[video.VideoLike, ...]  # several for a pair or a stack
    name: Path  # for what is saved of it: its path within the folder that was named
    is_video: bool = False


def find_sources(inputs: Iterable[video.VideoLike], task: type[Task]) -> list[Source]:
    if task.takes_several:
        return _together([Path(str(item)) for item in inputs], task)
    videos, sources = video.SUFFIXES if task.takes_video else set(), []
    for item in inputs:
        item = item if isinstance(item, int) else os.fspath(item)
        path = Path(str(item))
        camera = int(str(item)) if str(item).isdecimal() and not path.exists() else item
        if task.takes_video and video.is_live(camera):
            sources.append(Source((camera,), Path("camera.mp4"), True))
        else:
            named = _files(path, task.suffixes | videos).items()
            sources += [Source((file,), name, file.suffix.lower() in videos) for file, name in named]
    return sources


def _together(paths: list[Path], task: type[Task]) -> list[Source]:
    """Files that are named make one sample. In folders, the task finds those that belong together."""
    names = {file: name for path in paths for file, name in _files(path, task.suffixes).items()}
    folders = [path for path in paths if path.is_dir()]
    if folders not in ([], paths):
        raise AlightError("Name either the images of one scene, or folders.")
    samples = task.samples_in(list(names)) if folders else [tuple(paths)] if paths else []
    return [Source(files, _shared_name(files, names[files[0]])) for files in samples]


def _files(path: Path, suffixes: set[str]) -> dict[Path, Path]:
    if not path.exists():
        raise AlightError(f"There is no file or folder at {video.without_secrets(str(path))}.")
    if not path.is_dir():
        return {path: Path(path.name)}
    if not (files := find_files(path, suffixes)):
        raise AlightError(f"{path} holds nothing to run on: no file ends in {', '.join(sorted(suffixes))}.")
    return {file: file.relative_to(path) for file in files}


def _shared_name(files: tuple[Path, ...], first: Path) -> Path:
    """The first file's, less the letter that alone tells it from the others."""
    stems = {LETTERED.sub(r"\1", file.stem.casefold()) for file in files}
    lettered = len(stems) == 1 and len({file.stem.casefold() for file in files}) > 1
    return first.with_name(f"{first.stem[:-2]}{first.suffix}") if lettered else first
