"""Encodes frames into a file, in a thread of its own."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..errors import AlightError
from ..files import staged
from ..signals import uninterrupted
from .names import for_decoder

CODECS = {".mp4": "mp4v", ".m4v": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
CHECK_EVERY, ROOM = 50, 100e6  # frames, and the bytes that must stay free for a recording to end whole


@contextmanager
def video_writer(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB frame. If the block is cut short, the frames so far stay playable."""
    if path.suffix.lower() not in CODECS:
        raise AlightError(f"Cannot save a video as {path}: give it one of the endings {', '.join(CODECS)}.")
    writer, encoder, interruption = cv2.VideoWriter(), ThreadPoolExecutor(1), None
    size, count, pending = None, 0, encoder.submit(lambda: None)
    with staged(path) as draft:

        def write(frame: np.ndarray) -> None:
            nonlocal size, count, pending
            if size is None:
                size, codec = frame.shape[1::-1], cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
                if not writer.open(for_decoder(draft), codec, rate, size):
                    raise AlightError(f"Cannot write the video {path}.")
            if count % CHECK_EVERY == CHECK_EVERY - 1 and shutil.disk_usage(draft).free < ROOM:
                raise AlightError(f"The disk is nearly full, so {path} ends after {count} frames.")
            # A camera may come back in another size, and OpenCV would leave such frames out.
            frame = cv2.cvtColor(frame if frame.shape[1::-1] == size else cv2.resize(frame, size), cv2.COLOR_RGB2BGR)
            with uninterrupted():
                pending.result()
                pending, count = encoder.submit(writer.write, frame), count + 1

        try:
            yield write
        except BaseException as error:
            if not writer.isOpened():
                raise
            interruption = error
        finally:
            with uninterrupted():
                encoder.shutdown()
                writer.release()
        # OpenCV tells of no failed write. Some containers' counts are rounded.
        if cv2.VideoCapture(for_decoder(draft), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) < max(
            0.99 * count - 2, 1
        ):
            raise AlightError(f"Writing the video {path} failed. Is the disk full?")
    if interruption:
        raise interruption
