"""Convolutions, linear layers, pooling and resizing: the operators that need channels last."""

from typing import Any

import numpy as np

from ....graph import Layer, attribute, bias, constant, is_depthwise, is_weighted, operand, shape, weight
from ..file import Tensor, schema
from ..writer import NHWC, Refusal, Writer, plain
from .arithmetic import activation


def convolution(writer: Writer, layer: Layer) -> None:
    node = layer.node
    if not is_weighted(node):
        raise Refusal("only 2-D convolutions with fixed float32 weights are written")
    x = writer.read(operand(node), NHWC, writer.grid(layer, operand(node)))
    dilations = attribute(node, "dilations", (1, 1))
    reach = [(size - 1) * gap + 1 for size, gap in zip(weight(node).shape[2:], dilations, strict=True)]
    x, window = _window(writer, layer, x, reach)
    window |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    if is_depthwise(node):
        name, order, version = "DEPTHWISE_CONV_2D", (1, 2, 3, 0), 2 if max(dilations) > 1 else 1
        options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **window)
    else:
        name, order, version = "CONV_2D", NHWC, 6 if attribute(node, "group", 1) > 1 else 1
        options = schema.Conv2DOptionsT(**window)
    writer.write(
        layer.output, NHWC, name, [x, *_parameters(writer, layer, order)], options, writer.grid(layer), version
    )


def linear(writer: Writer, layer: Layer) -> None:
    node, grid = layer.node, writer.grid(layer)
    if not is_weighted(node):
        raise Refusal("only the form that torch.nn.Linear has is written")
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
    needed = _padding(layer, x, kernel)
    counts_padding = not maximum and attribute(node, "count_include_pad") and any(attribute(node, "pads", ()))
    if counts_padding and (needed.T.ravel() > attribute(node, "pads")).any():
        raise Refusal("ceil_mode lets the last window run past the padding that it counts")
    if not maximum and not counts_padding and needed.any() and not _is_same(layer, x, needed):
        raise Refusal("padding that it does not count must be even, or one more at the end")
    x, window = _window(writer, layer, x, kernel, lowest=maximum, explicit=counts_padding)
    options = schema.Pool2DOptionsT(filterHeight=kernel[0], filterWidth=kernel[1], **window)
    writer.write(layer.output, NHWC, "MAX_POOL_2D" if maximum else "AVERAGE_POOL_2D", [x], options, grid)


def resize(writer: Writer, layer: Layer) -> None:
    node = layer.node
    before, after = shape(operand(node)), shape(layer.output)
    scales = constant(node, 2, np.zeros(0))
    if len(before) != 4 or before[:2] != after[:2] or attribute(node, "antialias"):
        raise Refusal("only height and width are resized, without antialiasing")
    mode, positions = (
        attribute(node, "mode", "nearest"),
        attribute(node, "coordinate_transformation_mode", "half_pixel"),
    )
    if positions != "align_corners" and scales.size and not np.allclose(scales[-2:] * before[2:], after[2:]):
        raise Refusal("its scale factor does not give a whole number of pixels")
    if positions == "pytorch_half_pixel" and min(after[2:]) > 1:
        positions = "half_pixel"
    if mode == "linear" and positions in ("half_pixel", "align_corners", "asymmetric"):
        options = schema.ResizeBilinearOptionsT(positions == "align_corners", positions == "half_pixel")
        name, version = "RESIZE_BILINEAR", 3 if positions == "half_pixel" else 1
    elif (mode, positions, attribute(node, "nearest_mode")) == ("nearest", "asymmetric", "floor"):
        name, options, version = "RESIZE_NEAREST_NEIGHBOR", schema.ResizeNearestNeighborOptionsT(), 1
    else:
        raise Refusal(f"{mode} resizing with {positions} positions has no builtin form")
    grid = writer.kept_grid(operand(node))
    inputs = [writer.read(operand(node), NHWC, grid), writer.file.integers(after[2:])]
    writer.write(layer.output, NHWC, name, inputs, options, grid, version)


def _parameters(writer: Writer, layer: Layer, order: tuple[int, ...]) -> list[Tensor]:
    if layer.name not in writer.encoding.int8:
        return [writer.parameter(weight(layer.node).transpose(order)), writer.file.constant(bias(layer.node))]
    file, found = writer.file, writer.encoding.weights[layer.name]
    values = found.values.reshape(found.values.shape + (1,) * (4 - found.values.ndim)).transpose(order)
    return [
        file.quantise(file.constant(values), found.scales, axis=order.index(0)),
        file.quantise(file.constant(found.bias), found.bias_scales),
    ]


def _padding(layer: Layer, x: Tensor, reach: Any) -> np.ndarray:
    """What the windows really cover outside the input: a row for each axis, before and after."""
    before = np.array(attribute(layer.node, "pads", (0, 0))[:2])
    span = (np.array(shape(layer.output)[2:]) - 1) * attribute(layer.node, "strides", 1) + reach
    return np.column_stack([before, np.maximum(span - before - x.shape[1:3], 0)])


def _is_same(layer: Layer, x: Tensor, needed: np.ndarray) -> bool:
    sizes = -(-np.array(x.shape[1:3]) // attribute(layer.node, "strides", 1))
    return sizes.tolist() == shape(layer.output)[2:] and bool((needed[:, 0] == needed.sum(1) // 2).all())


def _window(
    writer: Writer, layer: Layer, x: Tensor, reach: Any, lowest: bool = False, explicit: bool = False
) -> tuple[Tensor, dict[str, Any]]:
    """The input, padded by an operator of its own unless "same" padding fits, and the options that windows share."""
    if attribute(layer.node, "auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
        raise Refusal("it leaves its padding to the engine")
    needed, strides = _padding(layer, x, reach), attribute(layer.node, "strides", (1, 1))
    same = needed.any() and not explicit and _is_same(layer, x, needed)
    if needed.any() and not same:
        pads = np.pad(needed, ((1, 1), (0, 0)))
        inputs = [x, writer.file.integers(pads)]
        if lowest and not _never_negative(layer):
            inputs.append(writer.file.constant(np.array(-128 if x.grid else -np.inf, x.dtype), x.grid))
        x = writer.step("PAD" if len(inputs) == 2 else "PADV2", inputs, (pads.sum(1) + x.shape).tolist())
    padding = schema.Padding.SAME if same else schema.Padding.VALID
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    return x, options | {"fusedActivationFunction": activation(layer)}


def _never_negative(layer: Layer) -> bool:
    producer = operand(layer.node).producer()
    return producer is not None and producer.op_type in ("Relu", "Sigmoid")


OPERATORS = {"Conv": convolution, "Gemm": linear, "MaxPool": pooling, "AveragePool": pooling, "Resize": resize}
