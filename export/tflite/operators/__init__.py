"""How each ONNX operator becomes builtin TFLite operators."""

from collections.abc import Callable

from ....graph import Layer
from ..writer import Writer
from . import arithmetic, shapes, windows

OPERATORS: dict[str, Callable[[Writer, Layer], None]] = {
    **arithmetic.OPERATORS,
    **shapes.OPERATORS,
    **windows.OPERATORS,
}
