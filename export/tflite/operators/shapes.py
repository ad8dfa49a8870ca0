"""Operators that move values without changing them."""

import numpy as np

from ....graph import Layer, attribute, constant, operand, shape
from ..builtins import Refusal
from ..file import schema
from ..layouts import NHWC, for_reshape, plain, without
from ..writer import Writer


def identity(writer: Writer, layer: Layer) -> None:
    """An output is a tensor of its own, under its own name."""
    x = writer.read(operand(layer.node), plain(layer.output))
    writer.write(layer.output, plain(layer.output), "RESHAPE", [x, writer.file.integers(x.shape)])


def transpose(writer: Writer, layer: Layer) -> None:
    layout, tensor = writer.held(operand(layer.node))
    order = list(attribute(layer.node, "perm", plain(layer.output)[::-1]))
    writer.hold(layer.output, tuple(map(order.index, layout)), tensor)


def reshape(writer: Writer, layer: Layer) -> None:
    x = operand(layer.node)
    source, layout = for_reshape(shape(x), shape(layer.output), writer.layout(x))
    grid = writer.kept_grid(x)
    inputs = [writer.read(x, source, grid), writer.file.integers([shape(layer.output)[axis] for axis in layout])]
    writer.write(layer.output, layout, "RESHAPE", inputs, grid=grid)


def depth_to_space(writer: Writer, layer: Layer) -> None:
    options = schema.DepthToSpaceOptionsT(attribute(layer.node, "blocksize"))
    writer.write(layer.output, NHWC, "DEPTH_TO_SPACE", [writer.read(operand(layer.node), NHWC)], options)


def expand(writer: Writer, layer: Layer) -> None:
    layout = writer.layout(operand(layer.node), layer.output)
    x = writer.read(operand(layer.node), layout)
    repeats = [shape(layer.output)[axis] // size for axis, size in zip(layout, x.shape, strict=True)]
    writer.write(layer.output, layout, "TILE", [x, writer.file.integers(repeats)])


def pad(writer: Writer, layer: Layer) -> None:
    node, x = layer.node, operand(layer.node)
    layout, mode = writer.layout(x), attribute(node, "mode", "constant")
    amounts, fill, axes = constant(node, 1), constant(node, 2, 0), constant(node, 3, plain(x))
    if amounts is None or fill is None or amounts.min() < 0 or mode not in ("constant", "reflect"):
        raise Refusal("its padding is computed at run time, or crops while it repeats the border")
    pads = np.zeros((len(layout), 2), np.int32)
    pads[list(axes)] = amounts.reshape(2, -1).T
    grid = writer.kept_grid(x) if mode == "constant" and fill == 0 else None
    inputs = [writer.read(x, layout, grid), writer.file.integers(pads[list(layout)])]
    if mode == "reflect":
        writer.write(layer.output, layout, "MIRROR_PAD", inputs, schema.MirrorPadOptionsT(schema.MirrorPadMode.REFLECT))
        return
    if fill != 0:
        inputs.append(writer.file.constant(np.array(fill, inputs[0].dtype)))
    writer.write(layer.output, layout, "PADV2" if fill else "PAD", inputs, None, grid)


def concatenate(writer: Writer, layer: Layer) -> None:
    layout, grid = writer.layout(*layer.node.inputs), writer.grid(layer)
    options = schema.ConcatenationOptionsT(layout.index(attribute(layer.node, "axis") % len(layout)))
    inputs = [writer.read(value, layout, grid) for value in layer.node.inputs if value and 0 not in shape(value)]
    writer.write(layer.output, layout, "CONCATENATION", inputs, options, grid)


def take_slice(writer: Writer, layer: Layer) -> None:
    node, sizes = layer.node, shape(operand(layer.node))
    starts, ends = constant(node, 1), constant(node, 2)
    if starts is None or ends is None:
        raise Refusal("its bounds are computed at run time")
    axes, steps = constant(node, 3, range(len(starts))), constant(node, 4, [1] * len(starts))
    ranges = [range(size) for size in sizes]
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        ranges[axis] = ranges[axis][slice(*map(int, bounds))]
    layout, grid = writer.layout(operand(node)), writer.kept_grid(operand(node))
    ranges = [ranges[axis] for axis in layout]
    inputs = [writer.read(operand(node), layout, grid), writer.file.integers([item.start for item in ranges])]
    if all(item.step == 1 for item in ranges):
        inputs.append(writer.file.integers([len(item) for item in ranges]))
        writer.write(layer.output, layout, "SLICE", inputs, None, grid)
        return
    inputs += [writer.file.integers([getattr(item, bound) for item in ranges]) for bound in ("stop", "step")]
    to_the_front = sum(1 << axis for axis, item in enumerate(ranges) if item.stop < 0)
    options = schema.StridedSliceOptionsT(endMask=to_the_front)
    writer.write(layer.output, layout, "STRIDED_SLICE", inputs, options, grid)


def gather(writer: Writer, layer: Layer) -> None:
    node, x = layer.node, operand(layer.node)
    axis, fixed = attribute(node, "axis", 0) % len(shape(x)), constant(node, 1)
    if fixed is None:
        indices = writer.read(operand(node, 1), plain(operand(node, 1)))
    else:
        indices = writer.file.integers(fixed % shape(x)[axis])
    source = writer.layout(x) if len(indices.shape) < 2 else plain(x)
    layout = {0: without(source, [axis]), 1: source}.get(len(indices.shape), plain(layer.output))
    options = schema.GatherOptionsT(source.index(axis))
    writer.write(layer.output, layout, "GATHER", [writer.read(x, source), indices], options)


def gather_points(writer: Writer, layer: Layer) -> None:
    x, indices = operand(layer.node), constant(layer.node, 1)
    if indices is None or attribute(layer.node, "batch_dims"):
        raise Refusal("only fixed indices are written, since TFLite takes no negative ones; index_select takes others")
    inputs = [writer.read(x, plain(x)), writer.file.integers(indices % shape(x)[: indices.shape[-1]])]
    writer.write(layer.output, plain(layer.output), "GATHER_ND", inputs)


OPERATORS = {
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), reshape),
    **dict.fromkeys(("Expand", "Tile"), expand),
    "Concat": concatenate,
    "DepthToSpace": depth_to_space,
    "Gather": gather,
    "GatherND": gather_points,
    "Identity": identity,
    "Pad": pad,
    "Slice": take_slice,
    "Transpose": transpose,
}
