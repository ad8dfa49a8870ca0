"""Writes an ONNX graph as a .tflite file of builtin operators."""

import onnx_ir as ir

from ...calibration.encoding import Encoding
from ...graph import layers, replaced
from ..errors import Unsupported
from ..lowering import lower
from .builtins import Refusal
from .operators import OPERATORS
from .ranks import in_four_dimensions, skip_reshapes
from .shortcuts import shortcut
from .writer import Writer


def write_tflite(model: ir.Model, encoding: Encoding) -> bytes:
    model = replaced(model, lower, shortcut, in_four_dimensions, skip_reshapes)
    writer = Writer(model.graph, encoding)
    for layer in layers(model.graph):
        try:
            if layer.node.op_type not in OPERATORS:
                raise Refusal("it has no builtin form")
            OPERATORS[layer.node.op_type](writer, layer)
        except Refusal as refusal:
            raise Unsupported("mobile", layer.node, str(refusal)) from None
    return writer.finish()
