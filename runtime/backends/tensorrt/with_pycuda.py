"""A `Device` through pycuda, which many boards have already. It has no CUDA graphs."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from .device import Buffer

cuda: Any = import_module("pycuda.driver")
NON_BLOCKING = 1  # a stream that does not wait for the default one

try:
    cuda.init()
    GPU = cuda.Device(0)
    CONTEXT = GPU.retain_primary_context()
except cuda.Error as error:
    raise ImportError(f"it finds no GPU: {error}") from error


class PycudaDevice:
    name = "{} (SM {}{})".format(GPU.name(), *GPU.compute_capability())

    def __init__(self) -> None:
        self.shares_memory = bool(GPU.get_attribute(cuda.device_attribute.INTEGRATED))
        with self.current():
            self._stream: Any = cuda.Stream(NON_BLOCKING)
        self._owned: list[Any] = []

    def stream(self) -> int:
        return self._stream.handle

    @contextmanager
    def current(self) -> Iterator[None]:
        CONTEXT.push()
        try:
            yield
        finally:
            CONTEXT.pop()

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> Buffer:
        flags = cuda.host_alloc_flags.DEVICEMAP if self.shares_memory else 0
        flat = cuda.pagelocked_empty(max(math.prod(shape), 1), dtype, mem_flags=flags)
        self._owned.append(flat.base)
        if not self.shares_memory:
            self._owned.append(cuda.mem_alloc(flat.nbytes))
        address = flat.base.get_device_pointer() if self.shares_memory else int(self._owned[-1])
        return Buffer(flat[: math.prod(shape)].reshape(shape), address)

    def upload(self, buffer: Buffer) -> None:
        cuda.memcpy_htod_async(buffer.address, buffer.host, self._stream)

    def download(self, buffer: Buffer) -> None:
        cuda.memcpy_dtoh_async(buffer.host, buffer.address, self._stream)

    def wait(self) -> None:
        self._stream.synchronize()

    def captured(self, work: Callable[[], None]) -> None:
        return None

    def free(self) -> None:
        while self._owned:
            self._owned.pop().free()
        self._stream = None
