"""A `Device` through NVIDIA's cuda-bindings."""

import ctypes
import functools
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from .device import Buffer

cuda: Any = import_module("cuda.bindings.driver")


def _call(function: Any, *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status != cuda.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


try:
    _call(cuda.cuInit, 0)
    GPU = _call(cuda.cuDeviceGet, 0)
    CONTEXT = _call(cuda.cuDevicePrimaryCtxRetain, GPU)
except (RuntimeError, OSError) as error:
    raise ImportError(f"it finds no GPU: {error}") from error


def _attribute(name: str) -> int:
    return _call(cuda.cuDeviceGetAttribute, getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), GPU)


def _name() -> str:
    model = _call(cuda.cuDeviceGetName, 128, GPU).partition(b"\0")[0].decode()
    return f"{model} (SM {_attribute('COMPUTE_CAPABILITY_MAJOR')}{_attribute('COMPUTE_CAPABILITY_MINOR')})"


class BindingsDevice:
    name = _name()

    def __init__(self) -> None:
        self.shares_memory, self._owned = bool(_attribute("INTEGRATED")), ExitStack()
        with self.current():
            flags = cuda.CUstream_flags.CU_STREAM_NON_BLOCKING.value
            self._stream = self._own(cuda.cuStreamDestroy, cuda.cuStreamCreate, flags)

    def stream(self) -> int:
        return int(self._stream)

    @contextmanager
    def current(self) -> Iterator[None]:
        _call(cuda.cuCtxPushCurrent, CONTEXT)
        try:
            yield
        finally:
            _call(cuda.cuCtxPopCurrent)

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> Buffer:
        size, flags = max(math.prod(shape), 1) * dtype.itemsize, cuda.CU_MEMHOSTALLOC_DEVICEMAP * self.shares_memory
        pointer = self._own(cuda.cuMemFreeHost, cuda.cuMemHostAlloc, size, flags)
        host = np.ndarray(shape, dtype, np.ctypeslib.as_array((ctypes.c_byte * size).from_address(pointer)))
        if self.shares_memory:
            return Buffer(host, int(_call(cuda.cuMemHostGetDevicePointer, pointer, 0)))
        return Buffer(host, int(self._own(cuda.cuMemFree, cuda.cuMemAlloc, size)))

    def upload(self, buffer: Buffer) -> None:
        _call(cuda.cuMemcpyHtoDAsync, buffer.address, buffer.host.ctypes.data, buffer.host.nbytes, self._stream)

    def download(self, buffer: Buffer) -> None:
        _call(cuda.cuMemcpyDtoHAsync, buffer.host.ctypes.data, buffer.address, buffer.host.nbytes, self._stream)

    def wait(self) -> None:
        _call(cuda.cuStreamSynchronize, self._stream)

    def captured(self, work: Callable[[], None]) -> Callable[[], None] | None:
        _call(cuda.cuStreamBeginCapture, self._stream, cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
        try:
            try:
                work()
            finally:
                graph = self._own(cuda.cuGraphDestroy, cuda.cuStreamEndCapture, self._stream)
            runnable = self._own(cuda.cuGraphExecDestroy, cuda.cuGraphInstantiate, graph, 0)
        except RuntimeError:  # some layers wait for the processor
            return None
        return functools.partial(_call, cuda.cuGraphLaunch, runnable, self._stream)

    def free(self) -> None:
        self._owned.close()

    def _own(self, destroy: Any, create: Any, *arguments: Any) -> Any:
        self._owned.callback(destroy, made := _call(create, *arguments))
        return made
