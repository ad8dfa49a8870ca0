"""A Jetson's CSI cameras and hardware decoder, through the system's GStreamer. pip's OpenCV is built without it."""

import ctypes
import functools
import re
import time
import weakref
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import cv2
import numpy as np

from ..errors import AlightError

HARDWARE_DECODER, CONVERTER = "nvv4l2decoder", "nvvidconv"
CSI_CAMERA = "nvarguscamerasrc sensor-id={sensor} ! video/x-raw(memory:NVMM)"
NULL, PLAYING, ERROR, TIME = 1, 4, 2, 3  # two states, a kind of message, and a format
POLL = 0.1  # seconds

SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "gst_init": (None, c_void_p, c_void_p),
    "gst_element_factory_find": (c_void_p, c_char_p),
    "gst_parse_launch_full": (c_void_p, c_char_p, c_void_p, c_int, c_void_p),
    "gst_bin_get_by_name": (c_void_p, c_void_p, c_char_p),
    "gst_util_set_object_arg": (None, c_void_p, c_char_p, c_char_p),
    "gst_element_set_state": (c_int, c_void_p, c_int),
    "gst_element_get_bus": (c_void_p, c_void_p),
    "gst_element_query_position": (c_int, c_void_p, c_int, c_void_p),
    "gst_bus_pop_filtered": (c_void_p, c_void_p, c_int),
    "gst_app_sink_try_pull_sample": (c_void_p, c_void_p, c_uint64),
    "gst_app_sink_is_eos": (c_int, c_void_p),
    "gst_sample_get_caps": (c_void_p, c_void_p),
    "gst_sample_get_buffer": (c_void_p, c_void_p),
    "gst_caps_get_structure": (c_void_p, c_void_p, c_int),
    "gst_structure_get_int": (c_int, c_void_p, c_char_p, c_void_p),
    "gst_structure_get_fraction": (c_int, c_void_p, c_char_p, c_void_p, c_void_p),
    "gst_buffer_get_size": (c_size_t, c_void_p),
    "gst_buffer_extract": (c_size_t, c_void_p, c_size_t, c_void_p, c_size_t),
    "gst_mini_object_unref": (None, c_void_p),
    "gst_object_unref": (None, c_void_p),
}


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libgstapp-1.0.so.0")  # which brings GStreamer's core with it
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(library, name).restype, getattr(library, name).argtypes = result, arguments
    library.gst_init(None, None)
    return library


@functools.cache
def has(element: str) -> bool:
    try:
        return bool(_library().gst_element_factory_find(element.encode()))
    except OSError:
        return False


class Pipeline:
    """A `Decoder`. It is open once it has given its first frame."""

    rate = 30.0
    length: int | None = None

    def __init__(self, start: str, location: str, opening: float, patience: float, quarter_turns: int = 0) -> None:
        self._gst, self._patience, self._quarter_turns = _library(), patience, quarter_turns
        end = f"{CONVERTER} ! video/x-raw,format=RGBA ! appsink name=sink sync=false max-buffers=2"
        self._pipeline = self._gst.gst_parse_launch_full(f"{start} ! {end}".encode(), None, 1, None)  # 1: no repairs
        if not self._pipeline:
            raise AlightError("GStreamer lacks an element for it")
        self._sink = self._gst.gst_bin_get_by_name(self._pipeline, b"sink")
        self._bus = self._gst.gst_element_get_bus(self._pipeline)
        self._release = weakref.finalize(self, _release, self._pipeline, self._sink, self._bus)
        if location:  # set apart, so that none of it is read as part of the pipeline
            source = self._gst.gst_bin_get_by_name(self._pipeline, b"source")
            self._gst.gst_util_set_object_arg(source, b"location", location.encode())
            self._gst.gst_object_unref(source)
        self._gst.gst_element_set_state(self._pipeline, PLAYING)
        self._failed = False
        self._started = False  # until then, a sink that waits for its source also counts as ended
        self._first, self._started = self._pull(opening), True
        if self._first is None:
            self.close()
            raise AlightError("GStreamer gets no frame from it")

    def read(self) -> np.ndarray | None:
        first, self._first = self._first, None
        return self._pull(self._patience) if first is None else first

    def position(self) -> float:
        self._gst.gst_element_query_position(self._sink, TIME, byref(nanoseconds := c_int64()))
        return nanoseconds.value / 1e9

    def close(self) -> None:
        self._release()

    def _pull(self, patience: float) -> np.ndarray | None:
        deadline = time.monotonic() + patience
        while True:
            if error := self._gst.gst_bus_pop_filtered(self._bus, ERROR):  # and drops the others, which would pile up
                self._gst.gst_mini_object_unref(error)
                self._failed = True
            if sample := self._gst.gst_app_sink_try_pull_sample(self._sink, int(POLL * 1e9)):
                try:
                    return self._pixels(sample)
                finally:
                    self._gst.gst_mini_object_unref(sample)
            if (
                self._failed
                or time.monotonic() > deadline
                or (self._started and self._gst.gst_app_sink_is_eos(self._sink))
            ):
                return None

    def _pixels(self, sample: int) -> np.ndarray:
        gst, (width, height, frames, seconds) = self._gst, (c_int() for _ in range(4))
        caps, buffer = gst.gst_caps_get_structure(gst.gst_sample_get_caps(sample), 0), gst.gst_sample_get_buffer(sample)
        gst.gst_structure_get_int(caps, b"width", byref(width))
        gst.gst_structure_get_int(caps, b"height", byref(height))
        if gst.gst_structure_get_fraction(caps, b"framerate", byref(frames), byref(seconds)) and frames.value:
            self.rate = frames.value / seconds.value
        rows = np.empty((height.value, gst.gst_buffer_get_size(buffer) // height.value // 4, 4), np.uint8)
        gst.gst_buffer_extract(buffer, 0, rows.ctypes.data, rows.nbytes)
        pixels = cv2.cvtColor(rows[:, : width.value], cv2.COLOR_RGBA2RGB)
        return np.ascontiguousarray(np.rot90(pixels, -self._quarter_turns))


def _release(pipeline: int, *parts: int) -> None:
    _library().gst_element_set_state(pipeline, NULL)
    for held in (*parts, pipeline):
        _library().gst_object_unref(held)


def file(path: str, quarter_turns: int, patience: float) -> Pipeline:
    return Pipeline("filesrc name=source ! decodebin", path, patience, patience, quarter_turns)


def rtsp_camera(url: str, opening: float, patience: float) -> Pipeline:
    start = "rtspsrc name=source protocols=tcp latency=0 ! application/x-rtp,media=video ! decodebin"
    return Pipeline(start, url, opening, patience)


def csi_camera(name: str, opening: float, patience: float) -> Pipeline:
    """`name` is the sensor's number, perhaps with a mode: 0/1280x720@60."""
    if not (found := re.fullmatch(r"(\d+)(?:/(\d+)x(\d+)(?:@(\d+))?)?", name)):
        raise AlightError("a CSI camera is named as csi://0, or with its mode as csi://0/1280x720@60")
    if not has(CSI_CAMERA.split()[0]):
        raise AlightError("CSI cameras need a Jetson with NVIDIA's GStreamer plugins (nvidia-l4t-gstreamer)")
    mode = (f",width={found[2]},height={found[3]}" if found[2] else "") + (
        f",framerate={found[4]}/1" if found[4] else ""
    )
    return Pipeline(CSI_CAMERA.format(sensor=found[1]) + mode, "", opening, patience)
