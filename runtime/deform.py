"""Modulated deformable convolution on the CPU: the binding of the kernel in `kernels/cpu`."""

import ctypes
import functools
import itertools
import operator
import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .libraries import library_path
from .quantization import Quantization

LIBRARY_NAME = "libalight_cpu.so"


class DeformConv:
    """ONNX DeformConv in two dimensions, on NHWC float32 arrays. Any number of threads may call it at once.

    `weight` is (out channels, in channels / groups, height, width) and `pads` is (top, left, bottom, right).
    With a `quantization` it computes in INT8, and still takes and returns float.
    Inconsistent shapes or attributes raise ValueError.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        strides: Sequence[int] = (1, 1),
        pads: Sequence[int] = (0, 0, 0, 0),
        dilations: Sequence[int] = (1, 1),
        groups: int = 1,
        offset_groups: int = 1,
        threads: int = 1,
        quantization: Quantization | None = None,
        instruction_set: str | None = None,
    ) -> None:
        weight = _floats("weight", weight, ("out channels", "in channels / groups", "height", "width"))
        self._out_channels, group_channels, *kernel = weight.shape
        bias = None if bias is None else _floats("bias", bias, (self._out_channels,))
        groups, offset_groups = _integer("groups", groups), _integer("offset_groups", offset_groups)
        self._in_channels = group_channels * groups
        self._points = offset_groups * kernel[0] * kernel[1]

        shape = (ctypes.c_int32 * 17)(  # AlightDeformShape; batch, height and width come with each call
            *(0, 0, 0),
            *_integers("channel counts", (group_channels * max(groups, 1), self._out_channels), 2),
            *_integers("the kernel size", kernel, 2),
            *_integers("strides", strides, 2),
            *_integers("pads", pads, 4),
            *_integers("dilations", dilations, 2),
            groups,
            offset_groups,
        )
        encoding = None
        if quantization is not None:
            scale, zero_point = quantization
            encoding = _Quantization(scale, _integer("the input's zero point", zero_point))

        self._layer = ctypes.c_void_p()
        _library().alight_deform_cpu_create(
            shape,
            _address(weight),
            _address(bias),
            encoding,
            None if instruction_set is None else instruction_set.encode(),
            _integer("threads", threads),
            self._layer,
        )
        # Not at exit, when a daemon thread may still be running the layer.
        weakref.finalize(self, _library().alight_deform_cpu_destroy, self._layer).atexit = False

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        """The height and width of the output, offsets and mask for an input of this size."""
        out_height, out_width = ctypes.c_int32(), ctypes.c_int32()
        size = _integer("the input's height", height), _integer("the input's width", width)
        _library().alight_deform_cpu_output_size(self._layer, *size, out_height, out_width)
        return out_height.value, out_width.value

    def __call__(self, x: ArrayLike, offset: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """Returns a new array. The channels of `offset` are ordered (offset group, kernel row, column, {dy, dx})."""
        x = _floats("x", x, ("batch", "height", "width", self._in_channels))
        batch, height, width, _ = x.shape
        pixels = (_integer("the batch size", batch), *self.output_size(height, width))
        offset = _floats("offset", offset, (*pixels, 2 * self._points))
        mask = None if mask is None else _floats("mask", mask, (*pixels, self._points))
        output = np.empty((*pixels, self._out_channels), np.float32)
        _library().alight_deform_cpu_run(self._layer, batch, height, width, *map(_address, (x, offset, mask, output)))
        return output


def instruction_sets() -> list[str]:
    """The instruction sets that this processor runs, fastest first. A layer takes the first unless told otherwise."""
    names = map(_library().alight_deform_cpu_instruction_set, itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


class _Quantization(ctypes.Structure):
    _fields_ = (("scale", ctypes.c_float), ("zero_point", ctypes.c_int32))


def _floats(name: str, values: ArrayLike, shape: tuple[int | str, ...]) -> NDArray[np.float32]:
    """The values as a dense float32 array of this shape, in which a name stands for any length."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        raise ValueError(f"{name} must hold floating-point numbers, not {array.dtype}")
    if array.ndim != len(shape) or any(
        isinstance(wanted, int) and wanted != length for wanted, length in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    return np.require(array, np.float32, ["C", "A"])


def _integer(name: str, value: int) -> int:
    """Refuses what ctypes would silently truncate."""
    if not isinstance(value, int | np.integer) or not -(2**31) <= value < 2**31:
        raise ValueError(f"{name}: {value!r} is not a 32-bit integer")
    return operator.index(value)


def _integers(name: str, values: Sequence[int], count: int) -> list[int]:
    if np.shape(values) != (count,):
        raise ValueError(f"{name} must be {count} integers, not {values!r}")
    return [_integer(name, value) for value in values]


def _address(array: NDArray[np.float32] | None) -> int | None:
    return None if array is None else array.ctypes.data


def _raise_error(message: object, *_: object) -> None:
    if isinstance(message, bytes):
        raise (MemoryError if message == b"out of memory" else ValueError)(message.decode())


@functools.cache
def _library() -> ctypes.CDLL:
    if not (path := library_path(LIBRARY_NAME)):
        raise ImportError(f"{LIBRARY_NAME} is missing: install Alight with pip, which compiles it")
    library = ctypes.CDLL(str(path))
    integer, text, pointer, to = ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p, ctypes.POINTER
    for name, arguments in {
        "create": (pointer, pointer, pointer, to(_Quantization), text, integer, to(pointer)),
        "output_size": (pointer, integer, integer, to(integer), to(integer)),
        "run": (pointer, integer, integer, integer, pointer, pointer, pointer, pointer),
    }.items():
        function = getattr(library, f"alight_deform_cpu_{name}")
        function.argtypes, function.restype, function.errcheck = arguments, text, _raise_error
    library.alight_deform_cpu_instruction_set.argtypes = (integer,)
    library.alight_deform_cpu_instruction_set.restype = text
    library.alight_deform_cpu_destroy.argtypes = (pointer,)
    library.alight_deform_cpu_destroy.restype = None
    return library
