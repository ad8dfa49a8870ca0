"""Opens a source: on a Jetson with its hardware decoder where that takes it, and else with OpenCV."""

import os
import re
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from ..errors import AlightError
from ..jetson import is_jetson
from ..progress import log
from . import gstreamer
from .names import VideoLike, for_decoder, is_live, without_secrets

PATIENCE = 5.0  # seconds without a frame, after which a live source counts as lost
OPENING = 15.0  # for a first frame, which waits for a key frame

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # FFmpeg's own messages quote URLs, passwords and all


class Decoder(Protocol):
    rate: float
    length: int | None  # in frames; None if it is not stated

    def read(self) -> np.ndarray | None:
        """The next frame, upright and RGB. None at the end, or after a failure."""
        ...

    def position(self) -> float:
        """Of the last frame, in seconds."""
        ...

    def close(self) -> None: ...


class OpenCVDecoder:
    def __init__(self, source: str | int) -> None:
        if isinstance(source, int) or source.startswith("/dev/"):
            self._capture = cv2.VideoCapture(source if isinstance(source, int) else os.path.realpath(source))
        else:  # FFmpeg alone, as OpenCV's other readers would each print the URL that they cannot open
            waits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPENING * 1e3, cv2.CAP_PROP_READ_TIMEOUT_MSEC, PATIENCE * 1e3]
            self._capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*map(int, waits)] if is_live(source) else [])
        if not self._capture.isOpened():
            raise AlightError("it is damaged, out of reach or in no known format, or the password is wrong")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.quarter_turns = round(self._capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90)  # clockwise
        self.rate = rate if 0 < (rate := self._capture.get(cv2.CAP_PROP_FPS)) <= 1000 else 30.0
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def read(self) -> np.ndarray | None:
        frame = self._capture.read()[1]
        return None if frame is None else cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)

    def position(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3

    def close(self) -> None:
        self._capture.release()


def open_decoder(source: VideoLike) -> Decoder:
    """Its errors give the cause, and not the source's name."""
    if not is_live(source):
        return _open_file(for_decoder(Path(str(source))))
    if isinstance(source, int):
        return OpenCVDecoder(source)
    source = re.sub(r"^\w+://", lambda scheme: scheme[0].lower(), str(source))
    if source.startswith("csi://"):
        return gstreamer.csi_camera(source.removeprefix("csi://"), OPENING, PATIENCE)
    if source.startswith("rtsp") and _has_hardware_decoder():
        try:
            return gstreamer.rtsp_camera(source, OPENING, PATIENCE)
        except AlightError:
            return _in_software(OpenCVDecoder(source), source)
    return OpenCVDecoder(source)


def _open_file(path: str) -> Decoder:
    software = OpenCVDecoder(path)
    if not _has_hardware_decoder():
        return software
    try:
        hardware = gstreamer.file(path, software.quarter_turns, OPENING)
    except AlightError:
        return _in_software(software, path)
    hardware.rate, hardware.length = software.rate, software.length
    software.close()
    return hardware


def _has_hardware_decoder() -> bool:
    return is_jetson() and gstreamer.has(gstreamer.HARDWARE_DECODER)


def _in_software(decoder: Decoder, source: str) -> Decoder:
    log.warning("The hardware decoder does not take %s, so the CPU decodes it.", without_secrets(source))
    return decoder
