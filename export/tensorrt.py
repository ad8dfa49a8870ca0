"""Writes a float graph for TensorRT's ONNX parser."""

import onnx_ir as ir

from ..calibration.encoding import Encoding
from ..graph import Builder, operand
from .onnx import write_onnx


def write_tensorrt(model: ir.Model, encoding: Encoding) -> bytes:
    model = model.clone()
    for node in [node for node in model.graph if node.op_type == "DequantizeLinear" and len(node.inputs) == 2]:
        # These are pixels, which have no zero point. TensorRT takes uint8 only into a Cast.
        node.replace_input_with(0, Builder(node)("Cast", operand(node), to=ir.DataType.FLOAT))
        node.op_type = "Mul"
    return write_onnx(model, encoding)
