"""Arithmetic, activations and reductions: the operators that work in any layout."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....graph import Layer, activation_bounds, attribute, constant, is_projection, operand, shape, weight
from ....runtime.quantization import Quantization
from ..builtins import Refusal
from ..file import schema
from ..layouts import laid_out, plain, without
from ..writer import Writer

UNARY = {"Relu": "RELU", "Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH", "Not": "LOGICAL_NOT"} | {
    name: name.upper() for name in ("Abs", "Cast", "Cos", "Exp", "Floor", "Log", "Neg", "Round", "Sin", "Sqrt", "Tanh")
}
BROADCASTING = {
    **{name: name.upper() for name in ("Add", "Sub", "Mul", "Div", "Pow", "Equal", "Greater", "Less")},
    **{"Max": "MAXIMUM", "Min": "MINIMUM", "GreaterOrEqual": "GREATER_EQUAL", "LessOrEqual": "LESS_EQUAL"},
    **{"And": "LOGICAL_AND", "Or": "LOGICAL_OR", "Where": "SELECT_V2"},
}
REDUCTIONS = {"ReduceMean": "MEAN", "ReduceSum": "SUM", "ReduceMax": "REDUCE_MAX", "ReduceMin": "REDUCE_MIN"}


def activation(layer: Layer) -> int:
    kinds = schema.ActivationFunctionType
    return {(0, np.inf): kinds.RELU, (0, 6): kinds.RELU6}.get(layer.bounds, kinds.NONE)


def unary(writer: Writer, layer: Layer) -> None:
    _in_place(writer, layer, UNARY[layer.node.op_type])


def broadcasting(writer: Writer, layer: Layer) -> None:
    node = layer.node
    layout, name = writer.layout(*node.inputs), BROADCASTING[node.op_type]
    inputs = [writer.read(value, layout, writer.grid(layer, value)) for value in node.inputs]
    if name == "POW" and inputs[0].dtype != inputs[1].dtype:
        inputs[1] = writer.file.operator("CAST", inputs[1:], writer.file.tensor("power", inputs[1].shape, np.float32))
    if len(inputs) != 2 and name != "SELECT_V2":
        raise Refusal("it must have two inputs")
    options = schema.AddOptionsT(activation(layer)) if name == "ADD" else None
    writer.write(layer.output, layout, name, inputs, options, writer.grid(layer))


def clip(writer: Writer, layer: Layer) -> None:
    node, layout = layer.node, writer.layout(operand(layer.node))
    x = writer.read(operand(node), layout)
    if activation_bounds(node) and x.dtype == np.float32:
        _in_place(writer, layer, "RELU6")
        return
    for name, bound in zip(("MAXIMUM", "MINIMUM"), node.inputs[1:], strict=False):
        if bound is not None:
            x = writer.step(name, [x, writer.read(bound, layout)], x.shape)
    writer.hold(layer.output, layout, x)


def prelu(writer: Writer, layer: Layer) -> None:
    node, slopes = layer.node, constant(layer.node, 1)
    if slopes is None:
        raise Refusal("its slopes are computed at run time")
    layout = writer.layout(operand(node))
    slopes = laid_out(slopes, layout)
    slopes = np.broadcast_to(slopes, (*slopes.shape[:-1], shape(layer.output)[layout[-1]]))
    slopes = slopes[0] if slopes.ndim > 1 and len(slopes) == 1 else slopes
    writer.write(layer.output, layout, "PRELU", [writer.read(operand(node), layout), writer.file.constant(slopes)])


def leaky_relu(writer: Writer, layer: Layer) -> None:
    _in_place(writer, layer, "LEAKY_RELU", schema.LeakyReluOptionsT(attribute(layer.node, "alpha", 0.01)))


def gelu(writer: Writer, layer: Layer) -> None:
    _in_place(writer, layer, "GELU", schema.GeluOptionsT(attribute(layer.node, "approximate") == "tanh"))


def dequantize(writer: Writer, layer: Layer) -> None:
    """Pixels stay uint8, with a scale, until a layer asks for them as float or INT8."""
    node = layer.node
    layout, pixels = writer.held(operand(node))
    if pixels.dtype != np.uint8 or not operand(node).is_graph_input() or constant(node, 2, 0) != 0:
        raise Refusal("export takes float models and quantises them itself")
    grid = Quantization(float(constant(node, 1)))
    writer.hold(layer.output, layout, replace(writer.file.quantise(pixels, [grid.scale]), grid=grid))


def softmax(writer: Writer, layer: Layer) -> None:
    x = operand(layer.node)
    axis = attribute(layer.node, "axis", -1) % len(shape(x))
    layout = (*(other for other in writer.layout(x) if other != axis), axis)
    name, options = (
        ("SOFTMAX", schema.SoftmaxOptionsT(1.0)) if layer.node.op_type == "Softmax" else ("LOG_SOFTMAX", None)
    )
    writer.write(layer.output, layout, name, [writer.read(x, layout)], options)


def reduction(writer: Writer, layer: Layer) -> None:
    node, x = layer.node, operand(layer.node)
    layout, kept = writer.layout(x), bool(attribute(node, "keepdims", 1))
    axes = np.array(plain(x)[2:]) if node.op_type == "GlobalAveragePool" else constant(node, 1, np.zeros(0))
    if axes is None or (not axes.size and attribute(node, "noop_with_empty_axes")):
        raise Refusal("its axes are not given")
    axes = (axes.ravel() % len(layout)).tolist() or list(layout)
    inputs = [writer.read(x, layout), writer.file.integers(sorted(map(layout.index, axes)))]
    name = REDUCTIONS.get(node.op_type, "MEAN")
    writer.write(layer.output, layout if kept else without(layout, axes), name, inputs, schema.ReducerOptionsT(kept))


def arg_max(writer: Writer, layer: Layer) -> None:
    x = operand(layer.node)
    layout, axis = writer.layout(x), attribute(layer.node, "axis", 0) % len(shape(x))
    sizes = [shape(x)[other] for other in layout if other != axis]
    inputs = [writer.read(x, layout), writer.file.integers([layout.index(axis)])]
    found = writer.file.tensor(f"{layer.output.name}:indices", sizes, np.int64)
    writer.file.operator("ARG_MAX", inputs, found, schema.ArgMaxOptionsT(schema.TensorType.INT64))
    if attribute(layer.node, "keepdims", 1):
        writer.hold(layer.output, layout, writer.reshape(found, [shape(layer.output)[other] for other in layout]))
    else:
        writer.hold(layer.output, without(layout, [axis]), found)


def matrix_product(writer: Writer, layer: Layer) -> None:
    a, b = operand(layer.node), operand(layer.node, 1)
    if is_projection(layer.node):
        if rounded := writer.encoding.projections.get(layer.name):
            matrix = writer.file.quantise(writer.file.constant(rounded.values.T), rounded.scales)
        else:
            matrix = writer.parameter(weight(layer.node).T)
        inputs = [writer.read(a, plain(a)), matrix, writer.file.constant(layer.offsets)]
        options = schema.FullyConnectedOptionsT(keepNumDims=True, asymmetricQuantizeInputs=bool(rounded))
        writer.write(layer.output, plain(a), "FULLY_CONNECTED", inputs, options)
    else:
        inputs = [writer.read(value, plain(value)) for value in (a, b)]
        writer.write(layer.output, plain(layer.output), "BATCH_MATMUL", inputs, schema.BatchMatMulOptionsT())


def _in_place(writer: Writer, layer: Layer, name: str, options: Any = None) -> None:
    layout = writer.layout(operand(layer.node))
    writer.write(layer.output, layout, name, [writer.read(operand(layer.node), layout)], options)


OPERATORS = {
    **dict.fromkeys(UNARY, unary),
    **dict.fromkeys(BROADCASTING, broadcasting),
    **dict.fromkeys([*REDUCTIONS, "GlobalAveragePool"], reduction),
    "ArgMax": arg_max,
    "Clip": clip,
    "DequantizeLinear": dequantize,
    "Gelu": gelu,
    "LeakyRelu": leaky_relu,
    "LogSoftmax": softmax,
    "MatMul": matrix_product,
    "PRelu": prelu,
    "Softmax": softmax,
}
