"""TensorRT 10.3 to 11, with engines that are built on the device and cached."""

import threading
import weakref
from collections import Counter
from typing import Any

import numpy as np

from ...progress import log
from .. import Arrays
from .device import Buffer, Device, device_class
from .engines import open_engine, trt

OLDEST = (10, 3)
if tuple(map(int, trt.__version__.split(".")[:2])) < OLDEST:
    raise ImportError(f"TensorRT {trt.__version__} is too old; JetPack 6.1 brings {OLDEST[0]}.{OLDEST[1]}")

_Device = device_class()
version = f"tensorrt {trt.__version__} on {_Device.name}"
TYPES = {"FLOAT": "f4", "HALF": "f2", "INT8": "i1", "UINT8": "u1", "INT32": "i4", "INT64": "i8", "BOOL": "?"}


class TensorRTSession:
    """Its buffers are allocated once. Where the GPU shares the processor's memory they are mapped, and never copied."""

    def __init__(self, content: bytes, threads: int) -> None:
        self._device, self._lock, self._held = _Device(), threading.Lock(), []
        weakref.finalize(self, _release, self._device, self._held).atexit = False
        with self._device.current():
            engine, self.is_new = open_engine(content, self._device.name)
            self._held += [engine, engine.create_execution_context()]
            if self._held[1] is None:
                raise MemoryError("TensorRT has no memory for the engine's context")
            buffers = {name: self._bound(name) for name in map(engine.get_tensor_name, range(engine.num_io_tensors))}
            self._inputs = {n: b for n, b in buffers.items() if engine.get_tensor_mode(n) == trt.TensorIOMode.INPUT}
            self._outputs = {name: buffer for name, buffer in buffers.items() if name not in self._inputs}
            self._enqueue()  # the first run may allocate, which a capture forbids
            self._device.wait()
            self._graph = self._device.captured(self._enqueue)
        if self._graph is None:
            log.debug("Running without a CUDA graph.")

    def __call__(self, inputs: Arrays) -> Arrays:
        with self._lock, self._device.current():
            for name, buffer in self._inputs.items():
                if inputs[name].shape != buffer.host.shape:
                    raise ValueError(f"{name} has the shape {inputs[name].shape}, not {buffer.host.shape}")
                np.copyto(buffer.host, inputs[name], "no")
            (self._graph or self._enqueue)()
            self._device.wait()
            return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def unaccelerated(self) -> Counter[str]:
        return Counter()  # an engine is built whole or not at all

    def _bound(self, name: str) -> Buffer:
        engine, context = self._held
        shape, dtype = tuple(engine.get_tensor_shape(name)), np.dtype(TYPES[engine.get_tensor_dtype(name).name])
        buffer = self._device.allocate(shape, dtype)
        buffer.host.fill(0)
        if not context.set_tensor_address(name, buffer.address):
            raise RuntimeError(f"TensorRT refuses the address of {name}")
        return buffer

    def _enqueue(self) -> None:
        for buffer in () if self._device.shares_memory else self._inputs.values():
            self._device.upload(buffer)
        if not self._held[1].execute_async_v3(self._device.stream()):
            raise RuntimeError("TensorRT failed to run the engine")
        for buffer in () if self._device.shares_memory else self._outputs.values():
            self._device.download(buffer)


def _release(device: Device, held: list[Any]) -> None:
    with device.current():
        while held:  # the context before its engine
            held.pop()
        device.free()


open_session = TensorRTSession
