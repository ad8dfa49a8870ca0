"""Arithmetic, activations and reductions: the operators that work in any layout."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....graph import Layer, attribute, constant, operand, shape
from ....runtime.quantization import Quantization
from ..file import Tensor, schema
from ..writer import Refusal, Writer, laid_out, plain

UNARY = {"Relu": "RELU", "Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH"} | {
    name: name.upper() for name in ("Abs", "Cos", "Exp", "Floor", "Log", "Neg", "Sin", "Sqrt", "Tanh")
}
BINARY = {"Add": "ADD", "Sub": "SUB", "Mul": "MUL", "Div": "DIV", "Pow": "POW", "Max": "MAXIMUM", "Min": "MINIMUM"}
REDUCTIONS = {"ReduceMean": "MEAN", "ReduceSum": "SUM", "ReduceMax": "REDUCE_MAX", "ReduceMin": "REDUCE_MIN"}


def activation(layer: Layer) -> int:
    kinds = schema.ActivationFunctionType
    return {(0, np.inf): kinds.RELU, (0, 6): kinds.RELU6}.get(layer.bounds, kinds.NONE)


def unary(writer: Writer, layer: Layer) -> None:
    _in_place(writer, layer, UNARY[layer.node.op_type])


def binary(writer: Writer, layer: Layer) -> None:
    node = layer.node
    if len(node.inputs) != 2 or len(shape(layer.output)) > 6:
        raise Refusal("it has more than two inputs or six dimensions")
    layout, name = writer.layout(*node.inputs), BINARY[node.op_type]
    inputs = [writer.read(value, layout, writer.grid(layer, value)) for value in node.inputs]
    if node.op_type == "Pow" and (exponent := constant(node, 1)) is not None:
        inputs[1] = writer.file.constant(exponent.astype(inputs[0].dtype)) if exponent.size == 1 else inputs[1]
    options = schema.AddOptionsT(activation(layer)) if name == "ADD" else None
    writer.write(layer.output, layout, name, inputs, options, writer.grid(layer))


def clip(writer: Writer, layer: Layer) -> None:
    low, high = constant(layer.node, 1, -np.inf), constant(layer.node, 2, np.inf)
    if low is None or high is None:
        raise Refusal("its bounds are computed at run time")
    _chain(writer, layer, ("MAXIMUM", low), ("MINIMUM", high))


def hard_sigmoid(writer: Writer, layer: Layer) -> None:
    slope, middle = attribute(layer.node, "alpha", 0.2), attribute(layer.node, "beta", 0.5)
    _chain(writer, layer, ("MUL", slope), ("ADD", middle), ("MAXIMUM", 0), ("MINIMUM", 1))


def batch_norm(writer: Writer, layer: Layer) -> None:
    found = [constant(layer.node, index) for index in range(1, 5)]
    if any(item is None for item in found):
        raise Refusal("its statistics are computed at run time")
    gain, shift, mean, variance = (item.reshape(-1, *[1] * (len(shape(layer.output)) - 2)) for item in found)
    gain = gain / np.sqrt(variance + attribute(layer.node, "epsilon", 1e-5))
    _chain(writer, layer, ("MUL", gain), ("ADD", shift - mean * gain))


def normalise(writer: Writer, layer: Layer) -> None:
    """LayerNormalization and InstanceNormalization, of which PyTorch also makes GroupNorm."""
    node, rank = layer.node, len(shape(layer.output))
    gain, shift = constant(node, 1), constant(node, 2, np.float32(0))
    if gain is None or shift is None:
        raise Refusal("its scale is computed at run time")
    first = attribute(node, "axis", -1) % rank
    if node.op_type == "InstanceNormalization":
        first, gain, shift = 2, *(item.reshape(-1, *[1] * (rank - 2)) for item in (gain, shift))
    layout = writer.layout(operand(node))
    x, axes = writer.read(operand(node), layout), [layout.index(axis) for axis in range(first, rank)]
    reduced = [1 if axis in axes else size for axis, size in enumerate(x.shape)]

    def mean(tensor: Tensor) -> Tensor:
        return writer.step("MEAN", [tensor, writer.file.integers(axes)], reduced, schema.ReducerOptionsT(True))

    centred = writer.step("SUB", [x, mean(x)], x.shape)
    epsilon = writer.file.constant(np.array([attribute(node, "epsilon", 1e-5)], np.float32))
    variance = writer.step("ADD", [mean(writer.step("MUL", [centred, centred], x.shape)), epsilon], reduced)
    unit = writer.step("MUL", [centred, writer.step("RSQRT", [variance], reduced)], x.shape)
    _chain(writer, layer, ("MUL", gain), ("ADD", shift), start=unit)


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


def cast(writer: Writer, layer: Layer) -> None:
    _in_place(writer, layer, "CAST")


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
    writer.write(layer.output, layout, "SOFTMAX", [writer.read(x, layout)], schema.SoftmaxOptionsT(1.0))


def reduction(writer: Writer, layer: Layer) -> None:
    node, x = layer.node, operand(layer.node)
    layout, kept = writer.layout(x), bool(attribute(node, "keepdims", 1))
    axes = np.array(plain(x)[2:]) if node.op_type == "GlobalAveragePool" else constant(node, 1, np.zeros(0))
    if axes is None or (not axes.size and attribute(node, "noop_with_empty_axes")):
        raise Refusal("its axes are not given")
    axes = (axes.ravel() % len(layout)).tolist() or list(layout)
    left = [axis for axis in layout if kept or axis not in axes]
    inputs = [writer.read(x, layout), writer.file.integers(sorted(map(layout.index, axes)))]
    name = REDUCTIONS.get(node.op_type, "MEAN")
    writer.write(layer.output, tuple(map(sorted(left).index, left)), name, inputs, schema.ReducerOptionsT(kept))


def matrix_product(writer: Writer, layer: Layer) -> None:
    a, b, matrix = operand(layer.node), operand(layer.node, 1), constant(layer.node, 1)
    if min(len(shape(a)), len(shape(b))) < 2 or len(shape(layer.output)) > 5:
        raise Refusal("only products of 2 to 5 dimensions are written")
    if matrix is not None and matrix.ndim == 2:
        zeros = writer.file.constant(np.zeros(matrix.shape[1], matrix.dtype))
        inputs = [writer.read(a, plain(a)), writer.parameter(matrix.T), zeros]
        options = schema.FullyConnectedOptionsT(keepNumDims=True)
        writer.write(layer.output, plain(a), "FULLY_CONNECTED", inputs, options, version=5)
    else:
        inputs = [writer.read(value, plain(value)) for value in (a, b)]
        writer.write(layer.output, plain(layer.output), "BATCH_MATMUL", inputs, schema.BatchMatMulOptionsT())


def _in_place(writer: Writer, layer: Layer, name: str, options: Any = None) -> None:
    layout = writer.layout(operand(layer.node))
    writer.write(layer.output, layout, name, [writer.read(operand(layer.node), layout)], options)


def _chain(writer: Writer, layer: Layer, *steps: tuple[str, Any], start: Tensor | None = None) -> None:
    """Binary operators, each with a constant, one after another."""
    layout = writer.layout(operand(layer.node))
    x = start or writer.read(operand(layer.node), layout)
    for index, (name, value) in enumerate(steps, 1):
        if x.dtype.kind != "f":
            value = np.clip(value, np.iinfo(np.int32).min, np.iinfo(np.int32).max)
        inputs = [x, writer.file.constant(laid_out(np.asarray(value, x.dtype), layout))]
        if index < len(steps):
            x = writer.step(name, inputs, x.shape)
        else:
            writer.write(layer.output, layout, name, inputs)


OPERATORS = {
    **dict.fromkeys(UNARY, unary),
    **dict.fromkeys(BINARY, binary),
    **dict.fromkeys([*REDUCTIONS, "GlobalAveragePool"], reduction),
    "BatchNormalization": batch_norm,
    "Cast": cast,
    "Clip": clip,
    "DequantizeLinear": dequantize,
    "Gelu": gelu,
    "HardSigmoid": hard_sigmoid,
    "InstanceNormalization": normalise,
    "LayerNormalization": normalise,
    "LeakyRelu": leaky_relu,
    "MatMul": matrix_product,
    "PRelu": prelu,
    "Softmax": softmax,
}
