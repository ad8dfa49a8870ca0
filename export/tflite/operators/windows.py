"""Convolutions, linear layers, pooling and resizing: the operators that need channels last."""

from typing import Any

import numpy as np
import onnx_ir as ir

from ....graph import (
    Layer,
    activation_bounds,
    attribute,
    bias,
    constant,
    is_depthwise,
    is_weighted,
    operand,
    output,
    shape,
    weight,
    window_pads,
)
from ..builtins import Refusal, Tensor
from ..file import schema
from ..layouts import NHWC, plain
from ..writer import Writer
from .arithmetic import activation
from .packing import packed_weights, pixels_at_once

FEW_CHANNELS = 32


def convolution(writer: Writer, layer: Layer) -> None:
    node = layer.node
    if not is_weighted(node):
        raise Refusal("only 1-D and 2-D convolutions with fixed float32 weights are written")
    x = writer.read(operand(node), NHWC, writer.grid(layer, operand(node)))
    if x.grid and (count := pixels_at_once(node)):
        _packed_convolution(writer, layer, x, count)
        return
    dilations = attribute(node, "dilations", (1, 1))
    x, window = _window(writer, layer, x, weight(node).shape[2:])
    window |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    if is_depthwise(node):
        name, order, options = (
            "DEPTHWISE_CONV_2D",
            (1, 2, 3, 0),
            schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **window),
        )
    else:
        name, order, options = "CONV_2D", NHWC, schema.Conv2DOptionsT(**window)
    writer.write(layer.output, NHWC, name, [x, *_parameters(writer, layer, order)], options, writer.grid(layer))


def _packed_convolution(writer: Writer, layer: Layer, x: Tensor, count: int) -> None:
    node, file, found = layer.node, writer.file, writer.encoding.weights[layer.name]
    (top, left), (bottom, _) = window_pads(node, weight(node).shape[2:]).tolist()
    values, (batch, outputs, height, width) = packed_weights(node, found.values, count, left), shape(layer.output)
    taps = width // count - 1 + values.shape[2]
    right = taps * values.shape[3] // x.shape[3] - left - x.shape[2]
    if top or bottom or left or right:
        x = _padded(writer, x, np.array([(0, 0), (top, bottom), (left, right), (0, 0)]), [])
    inputs = [
        writer.reshape(x, (*x.shape[:2], taps, values.shape[3])),
        file.quantise(file.constant(values), np.tile(found.scales, count)),
        file.quantise(file.constant(np.tile(found.bias, count)), np.tile(found.bias_scales, count)),
    ]
    options = schema.Conv2DOptionsT(schema.Padding.VALID, 1, attribute(node, "strides", (1, 1))[0], activation(layer))
    grid, sizes = writer.grid(layer), (batch, height, width, outputs)
    result = file.tensor(f"{layer.output.name}:packed", (batch, height, width // count, len(values)), np.int8, grid)
    file.operator("CONV_2D", inputs, result, options)
    writer.write(layer.output, NHWC, "RESHAPE", [result, file.integers(sizes)], grid=grid)


def transposed_convolution(writer: Writer, layer: Layer) -> None:
    """The builtin pads evenly or not at all, so any other padding is cropped from its whole result."""
    node, kernel = layer.node, weight(layer.node)
    offsets = None if kernel is None else constant(node, 2, np.zeros(kernel.shape[1], np.float32))
    if offsets is None or kernel.ndim != 4:
        raise Refusal("only 2-D convolutions with fixed float32 weights are written")
    x, strides = writer.read(operand(node), NHWC), attribute(node, "strides", (1, 1))
    before, size = np.array(attribute(node, "pads", (0, 0))[:2]), np.array(shape(layer.output)[2:])
    span = (np.array(x.shape[1:3]) - 1) * strides + kernel.shape[2:]
    same = (size == np.multiply(x.shape[1:3], strides)).all() and (before == (span - size) // 2).all()
    made = [x.shape[0], *(size if same else np.maximum(span, before + size)).tolist(), len(offsets)]
    inputs = [writer.file.integers(made), writer.parameter(kernel.transpose(1, 2, 3, 0)), x]
    options = schema.TransposeConvOptionsT(schema.Padding.SAME if same else schema.Padding.VALID, *strides[::-1])
    wanted = [made[0], *size.tolist(), made[3]]
    x = writer.file.tensor(f"{layer.output.name}{'' if made == wanted else ':whole'}", made, np.float32)
    writer.file.operator("TRANSPOSE_CONV", [*inputs, writer.file.constant(offsets)], x, options)
    if made == wanted:
        writer.hold(layer.output, NHWC, x)
    else:
        writer.write(layer.output, NHWC, "SLICE", [x, *map(writer.file.integers, ([0, *before, 0], wanted))])


def linear(writer: Writer, layer: Layer) -> None:
    node, grid = layer.node, writer.grid(layer)
    if not is_weighted(node):
        raise Refusal("only float32 is written")
    x = writer.read(operand(node), plain(operand(node)), writer.grid(layer, operand(node)))
    if not grid:
        options = schema.FullyConnectedOptionsT(activation(layer))
        writer.write(layer.output, (0, 1), "FULLY_CONNECTED", [x, *_parameters(writer, layer, (0, 1))], options)
        return
    # As a 1×1 convolution: older runtimes ignore a linear layer's per-channel scales.
    rows, channels = shape(layer.output)
    inputs = [writer.reshape(x, (1, 1, *x.shape)), *_parameters(writer, layer, NHWC)]
    result = writer.file.tensor(f"{layer.output.name}:rows", (1, 1, rows, channels), np.int8, grid)
    writer.file.operator(
        "CONV_2D", inputs, result, schema.Conv2DOptionsT(schema.Padding.VALID, 1, 1, activation(layer))
    )
    writer.write(layer.output, (0, 1), "RESHAPE", [result, writer.file.integers((rows, channels))], grid=grid)


def pooling(writer: Writer, layer: Layer) -> None:
    node, maximum = layer.node, layer.node.op_type == "MaxPool"
    kernel = attribute(node, "kernel_shape")
    if len(kernel) != 2 or max(attribute(node, "dilations", (1,))) > 1 or len(node.outputs) > 1:
        raise Refusal("only 2-D pooling without dilation or indices is written")
    grid = writer.kept_grid(operand(node)) if maximum else None
    x = writer.read(operand(node), NHWC, grid)
    x, window = _window(writer, layer, x, kernel)
    options = schema.Pool2DOptionsT(filterHeight=kernel[0], filterWidth=kernel[1], **window)
    name = "MAX_POOL_2D" if maximum else "AVERAGE_POOL_2D"
    if maximum or window["padding"] == schema.Padding.SAME or (shares := _counted_shares(node)).min() == 1:
        writer.write(layer.output, NHWC, name, [x], options, grid)
    else:
        x = writer.step(name, [x], [shape(layer.output)[axis] for axis in NHWC], options)
        writer.write(layer.output, NHWC, "MUL", [x, writer.file.constant(1 / shares[None, :, :, None])])


def resize(writer: Writer, layer: Layer) -> None:
    node = layer.node
    if not (builtin := builtin_resize(node)):
        raise Refusal("only the height and width of float32 are resized")
    grid = writer.kept_grid(operand(node))
    inputs = [writer.read(operand(node), NHWC, grid), writer.file.integers(shape(layer.output)[2:])]
    writer.write(layer.output, NHWC, builtin[0], inputs, builtin[1], grid)


def builtin_resize(node: ir.Node) -> tuple[str, Any] | None:
    """Its name and options, if one gives the same values."""
    before, after, scales = shape(operand(node)), shape(output(node)), constant(node, 2, np.zeros(0))
    if len(before) != 4 or before[:2] != after[:2] or attribute(node, "antialias"):
        return None
    mode = attribute(node, "mode", "nearest")
    positions = attribute(node, "coordinate_transformation_mode", "half_pixel")
    if positions == "pytorch_half_pixel" and min(after[2:]) > 1:
        positions = "half_pixel"
    whole = positions == "align_corners" or not scales.size or np.allclose(scales[-2:] * before[2:], after[2:])
    if mode == "linear" and whole and positions in ("half_pixel", "align_corners", "asymmetric"):
        return "RESIZE_BILINEAR", schema.ResizeBilinearOptionsT(positions == "align_corners", positions == "half_pixel")
    if (mode, positions, attribute(node, "nearest_mode")) == ("nearest", "asymmetric", "floor"):
        return "RESIZE_NEAREST_NEIGHBOR", schema.ResizeNearestNeighborOptionsT()
    return None


def _parameters(writer: Writer, layer: Layer, order: tuple[int, ...]) -> list[Tensor]:
    if layer.name not in writer.encoding.int8:
        return [writer.parameter(weight(layer.node).transpose(order)), writer.file.constant(bias(layer.node))]
    file, found = writer.file, writer.encoding.weights[layer.name]
    values = found.values.reshape(found.values.shape + (1,) * (4 - found.values.ndim)).transpose(order)
    return [
        file.quantise(file.constant(values), found.scales, axis=order.index(0)),
        file.quantise(file.constant(found.bias), found.bias_scales),
    ]


def _counted_shares(node: ir.Node) -> np.ndarray:
    """How much of each window an average counts."""
    kernel = attribute(node, "kernel_shape")
    counted = np.pad(
        np.ones(shape(operand(node))[2:], np.float32),
        window_pads(node, kernel).T,
        constant_values=attribute(node, "count_include_pad", 0),
    )
    rows, columns = attribute(node, "strides", (1, 1))
    return np.lib.stride_tricks.sliding_window_view(counted, kernel)[::rows, ::columns].mean((2, 3))


def _window(writer: Writer, layer: Layer, x: Tensor, kernel: Any) -> tuple[Tensor, dict[str, Any]]:
    """The input, padded by an operator of its own unless "same" padding fits, and the options that windows share."""
    node = layer.node
    if attribute(node, "auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
        raise Refusal("it leaves its padding to the engine")
    needed, strides = window_pads(node, kernel), attribute(node, "strides", (1, 1))
    fits = (-(-np.array(x.shape[1:3]) // strides) == shape(layer.output)[2:]) & (needed[0] == needed.sum(0) // 2)
    same = needed.any() and fits.all() and not attribute(node, "count_include_pad")
    if needed.any() and not same:
        pads = np.pad(needed.T, ((1, 1), (0, 0)))
        fill = []
        if node.op_type == "MaxPool" and not _never_negative(operand(node)):
            fill.append(writer.file.constant(np.array(-128 if x.grid else -np.inf, x.dtype), x.grid))
        x = _padded(writer, x, pads, fill)
    padding = schema.Padding.SAME if same else schema.Padding.VALID
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    return x, options | {"fusedActivationFunction": activation(layer)}


def _padded(writer: Writer, x: Tensor, pads: np.ndarray, fill: list[Tensor]) -> Tensor:
    """XNNPACK copies one run of the last axis at a time, so a pixel's few channels join the rest of their row."""
    sizes = (pads.sum(1) + x.shape).tolist()
    if x.shape[3] < FEW_CHANNELS:
        x = writer.reshape(x, (1, *x.shape[:2], x.shape[2] * x.shape[3]))
        pads = np.array([(0, 0), *pads[:2], pads[2] * sizes[3]])
    inputs = [x, writer.file.integers(pads), *fill]
    return writer.reshape(writer.step("PADV2" if fill else "PAD", inputs, (pads.sum(1) + x.shape).tolist()), sizes)


def _never_negative(value: ir.Value | None) -> bool:
    """Then zeros can pad a maximum, and XNNPACK takes PAD though not PADV2."""
    node = value and value.producer()
    if node is None:
        return False
    if node.op_type == "Concat":
        return all(map(_never_negative, node.inputs))
    return node.op_type == "Sigmoid" or activation_bounds(node) is not None


OPERATORS = {
    "AveragePool": pooling,
    "Conv": convolution,
    "ConvTranspose": transposed_convolution,
    "Gemm": linear,
    "MaxPool": pooling,
    "Resize": resize,
}
