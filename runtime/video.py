"""Frames from files, cameras and URLs, and frames into a file."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from .errors import AlightError
from .files import staged

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".3gp"}
CODECS = {".mp4": "mp4v", ".m4v": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
# The containers that state their length, and how much of it a sound file may not show: the frames back to a key frame
# in a clip that was trimmed without re-encoding, or sound that outlasts the picture.
HIDDEN = {".avi": 0.0} | dict.fromkeys((".mp4", ".m4v", ".mov", ".mkv", ".webm"), 0.1)

VideoLike = str | os.PathLike[str] | int


def is_live(source: VideoLike) -> bool:
    """A camera's number or device, or a URL."""
    return isinstance(source, int) or bool(re.match(r"\w+://|/dev/video", os.fspath(source)))


def without_secrets(source: str) -> str:
    """Cameras take passwords before the host, in the query and in the path. None reaches a message."""
    if not (url := re.fullmatch(r"(\w+://)(?:.*@)?(.*)", source, re.DOTALL)):
        return source
    if "@" in source and re.search(r"[?=]", source.rpartition("@")[0]):  # the @ may be within such a password
        return f"{url[1]}…"
    return url[1] + re.sub(r"/[^/]*[?=].*|\?.*", "/…", url[2], flags=re.DOTALL)


class Video:
    """Yields RGB frames. A source that breaks off raises an error: it never looks like the end of the video."""

    def __init__(self, source: VideoLike) -> None:
        self.name = without_secrets(str(source))
        self._live = is_live(source)
        if not self._live and not Path(str(source)).is_file():
            raise AlightError(f"There is no video at {self.name}.")
        self._capture = cv2.VideoCapture(
            source if isinstance(source, int) else os.fspath(source) if self._live else _for_opencv(Path(source))
        )
        if not self._capture.isOpened():
            raise AlightError(f"Cannot open {self.name} as a video: it is damaged, out of reach or in no known format.")
        self.rate = self._capture.get(cv2.CAP_PROP_FPS) or 30.0
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def __iter__(self) -> Iterator[np.ndarray]:
        count, reached = 0, 0.0
        try:
            while (frame := self._capture.read()[1]) is not None:
                count += 1
                reached = max(count, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3 * self.rate + 1)  # rates vary
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)
        finally:
            self._capture.release()
        if self._broke_off(reached):
            raise AlightError(f"The video {self.name} broke off after {count} frames.")

    def _broke_off(self, reached: float) -> bool:
        if self.length is None:
            return self._live or not reached
        return not reached or reached < self.length * (1 - HIDDEN.get(Path(self.name).suffix.lower(), 1)) - 2


def _for_opencv(path: Path) -> str:
    """Absolute, or FFmpeg takes "12:30.mp4" for a protocol; and in UTF-8, or OpenCV crashes."""
    try:
        return str(path.absolute()).encode().decode()
    except UnicodeError:
        raise AlightError(f"The path of a video must be valid UTF-8, so rename {str(path.absolute())!a}.") from None


@contextmanager
def video_writer(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB frame. If the block is cut short, the frames so far stay playable."""
    if path.suffix.lower() not in CODECS:
        raise AlightError(f"Cannot save a video as {path}: give it one of the endings {', '.join(CODECS)}.")
    writer, interruption = cv2.VideoWriter(), None
    with staged(path) as draft:

        def write(frame: np.ndarray) -> None:
            codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
            if not writer.isOpened() and not writer.open(_for_opencv(draft), codec, rate, frame.shape[1::-1]):
                raise AlightError(f"Cannot write the video {path}.")
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

        try:
            yield write
        except (KeyboardInterrupt, SystemExit, GeneratorExit, AlightError) as error:
            if not writer.isOpened():
                raise
            interruption = error
        finally:
            writer.release()
    if interruption:
        raise interruption
