"""Writes a float graph for TensorRT's ONNX parser."""

import onnx_ir as ir

from ..calibration.encoding import Encoding
from ..graph import Builder, attribute, moves_values, operand, output, replaced
from ..graph.lowering import transposed_convolution
from .errors import Unsupported
from .onnx import write_onnx

BYTES, FLOAT = ir.DataType.UINT8, ir.DataType.FLOAT


def write_tensorrt(model: ir.Model, encoding: Encoding) -> bytes:
    model = replaced(model, _strided_and_dilated)
    _hold_bytes_as_floats(model.graph)
    return write_onnx(model, encoding)


def _strided_and_dilated(node: ir.Node, build: Builder) -> ir.Value | None:
    """TensorRT-RTX builds no transposed convolution that is both."""
    if node.op_type == "ConvTranspose" and all(max(attribute(node, key, [1])) > 1 for key in ("strides", "dilations")):
        return transposed_convolution(node, build)
    return None


def _hold_bytes_as_floats(graph: ir.Graph) -> None:
    """TensorRT takes uint8 only from an input into a Cast, and from a Cast into an output."""
    reading = [node for node in graph if any(value and value.dtype == BYTES for value in node.inputs)]
    for node in [node for node in graph if node.op_type == "Cast" and output(node).dtype == BYTES]:
        node.replace_input_with(0, Builder(node)("Cast", operand(node), to=FLOAT))
        node.op_type, output(node).type = "Floor", ir.TensorType(FLOAT)
        node.attributes.clear()
    for node in (node for node in reading if node.op_type not in ("Cast", "Floor")):
        if node.op_type == "DequantizeLinear" and len(node.inputs) == 2:  # pixels, which have no zero point
            node.op_type = "Mul"
        elif not (moves_values(node) or node.op_type in ("Concat", "Gather", "Identity")):
            raise Unsupported("jetson", node, "TensorRT does not compute in uint8, so convert to float first")
        for index, value in enumerate(node.inputs):
            if value and value.dtype == BYTES:
                node.replace_input_with(index, Builder(node)("Cast", value, to=FLOAT))
        for value in node.outputs:
            if not value.is_graph_output():
                value.type = ir.TensorType(FLOAT)
            elif value.dtype == BYTES:  # behind each output stands an Identity
                node.op_type, node.attributes["to"] = "Cast", ir.AttrInt64("to", BYTES)
