"""A Jetson's graph as a float32 one with the same arithmetic, for a host that has no TensorRT.

Each half-precision result is rounded as such, and each Q/DQ pair rounds and clips. Sums within a layer are in float32.
"""

import numpy as np
import onnx
import onnx_ir as ir

from .builder import Builder
from .deform import without_plugin
from .editing import serialise, supersede, tidy, without_leftovers
from .layers import activation_bounds, moves_values
from .nodes import attribute, constant, operand, output, shape

FLOAT, HALF = ir.DataType.FLOAT, ir.DataType.FLOAT16


def simulated(content: bytes) -> bytes:
    return without_leftovers(_in_float(content))


def _in_float(content: bytes) -> bytes:
    model = ir.from_proto(onnx.load_from_string(content))
    graph = model.graph
    if any(value.dtype == HALF for value in (*graph.inputs, *graph.outputs)):  # the user's module is in half itself
        return content
    for value in graph.initializers.values():
        if value.dtype == HALF and value.const_value is not None:
            value.const_value = ir.tensor(value.const_value.numpy().astype(np.float32), name=value.name)
            value.type = ir.TensorType(FLOAT)
    for node in list(graph):
        node.name = f"{node.name}~"  # so that what is built here takes no name that the writer gave
        rounds = not (moves_values(node) or activation_bounds(node) or node.op_type in ("Concat", "DequantizeLinear"))
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            _spell_out(node)
        elif node.op_type == "Cast" and attribute(node, "to") == HALF:
            node.attributes["to"] = ir.AttrInt64("to", FLOAT)
        if output(node).dtype == HALF:
            output(node).type = ir.TensorType(FLOAT)
            if rounds or node.op_type == "Resize":
                _round_to_half(node)
    return serialise(tidy(without_plugin(model), infer_shapes=False))


def _spell_out(node: ir.Node) -> None:
    """Or ONNX Runtime would fuse the pairs by rules of its own."""
    build, scales, x = Builder(node), constant(node, 1), operand(node)
    if scales.ndim:
        scales = scales.reshape([-1 if axis == attribute(node, "axis") else 1 for axis in range(len(shape(x)))])
    if node.op_type == "QuantizeLinear":
        inputs = [build("Round", build("Div", x, scales)), build.constant(-128.0), build.constant(127.0)]
        node.op_type, output(node).type = "Clip", ir.TensorType(FLOAT)
    else:
        node.op_type, inputs = "Mul", [x, build.constant(scales)]
    node.attributes.clear()
    node.resize_inputs(len(inputs))
    for index, value in enumerate(inputs):
        node.replace_input_with(index, value)


def _round_to_half(node: ir.Node) -> None:
    exact, build = output(node), Builder(node, after=True)
    rounded = build.cast(half := build.cast(exact, HALF), FLOAT)
    supersede(exact, rounded)
    if casting := half.producer():
        casting.replace_input_with(0, exact)
