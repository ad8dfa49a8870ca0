"""What users name on a command line: files, folders, videos, cameras and URLs."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from . import video
from .errors import AlightError
from .images import find_files
from .tasks import Task


class Source(NamedTuple):
    location: video.VideoLike
    name: Path  # for what is saved of it: its path within the folder that was named
    is_video: bool


def find_sources(inputs: Iterable[video.VideoLike], task: type[Task]) -> list[Source]:
    videos, sources = video.SUFFIXES if task.takes_images else set(), []
    for item in inputs:
        path = Path(str(item))
        camera = int(str(item)) if str(item).isdecimal() and not path.exists() else item
        if task.takes_images and video.is_live(camera):
            sources.append(Source(camera, Path("camera.mp4"), True))
        elif path.is_dir():
            files = find_files(path, task.suffixes | videos)
            if not files:
                raise AlightError(
                    f"{path} holds nothing to run on: no file ends in {', '.join(sorted(task.suffixes))}."
                )
            sources += [Source(file, file.relative_to(path), file.suffix.lower() in videos) for file in files]
        elif path.exists():
            sources.append(Source(path, Path(path.name), path.suffix.lower() in videos))
        else:
            raise AlightError(f"There is no file or folder at {path}.")
    return sources
