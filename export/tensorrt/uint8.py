"""TensorRT takes uint8 only from an input into a Cast, and from a Cast into an output."""

import onnx_ir as ir

from ...graph import Builder, moves_values, operand, output
from ..errors import Unsupported

BYTES, FLOAT = ir.DataType.UINT8, ir.DataType.FLOAT


def hold_bytes_as_floats(graph: ir.Graph) -> None:
    reading = [node for node in graph if any(value and value.dtype == BYTES for value in node.inputs)]
    for node in [node for node in graph if node.op_type == "Cast" and output(node).dtype == BYTES]:
        node.replace_input_with(0, Builder(node).cast(operand(node), FLOAT))
        node.op_type, output(node).type = "Floor", ir.TensorType(FLOAT)
        node.attributes.clear()
    for node in (node for node in reading if node.op_type not in ("Cast", "Floor")):
        if node.op_type == "DequantizeLinear" and len(node.inputs) == 2:  # pixels, which have no zero point
            node.op_type = "Mul"
        elif not (moves_values(node) or node.op_type in ("Concat", "Gather", "Identity")):
            raise Unsupported("jetson", node, "TensorRT does not compute in uint8, so convert to float first")
        for index, value in enumerate(node.inputs):
            if value and value.dtype == BYTES:
                node.replace_input_with(index, Builder(node).cast(value, FLOAT))
        for value in node.outputs:
            if not value.is_graph_output():
                value.type = ir.TensorType(FLOAT)
            elif value.dtype == BYTES:  # behind each output stands an Identity
                node.op_type, node.attributes["to"] = "Cast", ir.AttrInt64("to", BYTES)
