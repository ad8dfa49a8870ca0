"""The little that the backend needs of CUDA, from whichever of two libraries the board has."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np


class Buffer(NamedTuple):
    host: np.ndarray  # page-locked
    address: int  # on the GPU: of that very memory where the two share it, or else of a copy


class Device(Protocol):
    """The first GPU in its primary context, which all of a process's libraries share, with one stream of its own.

    Its methods are called within `current()`.
    """

    name: str  # with its compute capability
    shares_memory: bool

    def stream(self) -> int: ...

    def current(self) -> AbstractContextManager[None]: ...

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> Buffer: ...

    def upload(self, buffer: Buffer) -> None: ...

    def download(self, buffer: Buffer) -> None: ...

    def wait(self) -> None: ...

    def captured(self, work: Callable[[], None]) -> Callable[[], None] | None:
        """What `work` puts on the stream, as one launch of a CUDA graph; None if it cannot be captured."""
        ...

    def free(self) -> None: ...


def device_class() -> type[Device]:
    """cuda-bindings comes first, since pycuda has no graphs. Each raises ImportError without a GPU that it can use."""
    try:
        from .with_cuda_bindings import BindingsDevice

        return BindingsDevice
    except ImportError as first:
        try:
            from .with_pycuda import PycudaDevice

            return PycudaDevice
        except ImportError as second:
            raise ImportError(f"cuda-bindings: {first}; pycuda: {second}") from second
