"""Rewrites ONNX DeformConv for engines that lack it: in standard operators, or as Alight's TensorRT plugin."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from ..runtime.errors import AlightError
from .builder import Builder
from .editing import replaced
from .layers import bias, is_weighted, weight
from .nodes import attribute, operand, shape

PLUGIN, PLUGIN_DOMAIN = "AlightDeformConv2d", "alight"
BORDER = 2  # pixels around the image, at whose rim GridSample reads only zeros
MAX_ROWS = 2**24  # gather indices are computed in float32, which holds whole numbers up to here


@dataclass(frozen=True)
class Deform:
    """A DeformConv node's inputs and attributes, checked against each other."""

    node: ir.Node
    x: ir.Value
    offset: ir.Value
    mask: ir.Value | None
    kernel: list[int]
    strides: list[int]
    pads: list[int]
    dilations: list[int]
    groups: int
    offset_groups: int

    @classmethod
    def of(cls, node: ir.Node) -> "Deform":
        if not is_weighted(node) or len(shape(operand(node))) != 4:
            raise _invalid(node, "it needs two dimensions, fixed float32 weights, and a bias for each filter or none")
        defaults = {"strides": (1, 1), "pads": (0, 0, 0, 0), "dilations": (1, 1)}
        for name, default in (defaults | {"group": 1, "offset_group": 1}).items():
            given = attribute(node, name, default)
            if np.shape(given) != np.shape(default) or np.min(given) < np.min(default):
                raise _invalid(node, f"its {name} cannot be {given}")
        found = cls(
            node,
            operand(node),
            operand(node, 2),
            node.inputs[4] if len(node.inputs) > 4 else None,
            list(weight(node).shape[2:]),
            **{name: list(attribute(node, name, default)) for name, default in defaults.items()},
            groups=attribute(node, "group", 1),
            offset_groups=attribute(node, "offset_group", 1),
        )
        found._check()
        return found

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    def origins(self, axis: int) -> np.ndarray:
        """Where each tap samples before its offset, along the height (0) or width (1): (outputs, taps)."""
        starts = np.arange(shape(self.offset)[2 + axis]) * self.strides[axis] - self.pads[axis]
        return (starts[:, None] + np.indices(self.kernel)[axis].ravel() * self.dilations[axis]).astype(np.float32)

    def _check(self) -> None:
        batch, channels, *size = shape(self.x)
        reach = (np.array(self.kernel) - 1) * self.dilations + 1
        pixels = ((np.add(self.pads[:2], self.pads[2:]) + size - reach) // self.strides + 1).tolist()
        points = self.offset_groups * self.taps
        wanted = {"offset": (self.offset, 2 * points), "mask": (self.mask, points)}
        for name, (value, depth) in wanted.items():
            if value is not None and shape(value) != [batch, depth, *pixels]:
                raise _invalid(self.node, f"its {name} has the shape {shape(value)}, not {[batch, depth, *pixels]}")
        filters, depth = weight(self.node).shape[:2]
        if channels != depth * self.groups or channels % self.offset_groups or filters % self.groups:
            raise _invalid(self.node, f"{channels} channels in and {filters} out do not fit its weight and groups")


def _invalid(node: ir.Node, cause: str) -> AlightError:
    return AlightError(f"The deformable convolution {node.name!r} cannot be exported: {cause}.")


def has_deform(model: ir.Model) -> bool:
    return any(node.op_type == "DeformConv" for node in model.graph)


def rewritten(model: ir.Model, form: Callable[[Deform, Builder], ir.Value]) -> ir.Model:
    return replaced(model, lambda node, build: form(Deform.of(node), build) if node.op_type == "DeformConv" else None)


def as_plugin(deform: Deform, build: Builder) -> ir.Value:
    result = build(
        PLUGIN,
        *(deform.x, weight(deform.node), deform.offset, bias(deform.node), *filter(None, [deform.mask])),
        plugin_version="1",
        plugin_namespace="",
        strides=deform.strides,
        pads=deform.pads,
        dilations=deform.dilations,
        group=deform.groups,
        offset_group=deform.offset_groups,
    )
    node = result.producer()
    assert node is not None and node.graph is not None
    node.domain, node.graph.opset_imports[PLUGIN_DOMAIN] = PLUGIN_DOMAIN, 1
    return result


def as_grid_sample(deform: Deform, build: Builder) -> ir.Value:
    """One GridSample for all taps, then a 1×1 convolution over the samples."""
    (batch, channels, height, width), (rows, columns) = shape(deform.x), shape(deform.offset)[2:]
    planes, taps = batch * deform.offset_groups, deform.taps
    origins = np.stack(np.broadcast_arrays(deform.origins(1).T[:, None], deform.origins(0).T[..., None]), -1)
    offsets = build("Reshape", deform.offset, [planes * taps, 2, rows, columns])
    offsets = build("Transpose", build("Gather", offsets, [1, 0], axis=1), perm=[0, 2, 3, 1])  # x first, and last
    positions = build(
        "Add", build("Reshape", offsets, [planes, taps * rows, columns, 2]), origins.reshape(-1, columns, 2) + BORDER
    )
    positions = _clamped(build, positions, max(height, width) + 2.0 * BORDER)
    size = np.array([width, height], np.float32)
    grid = build("Add", build("Mul", positions, 2 / size), (1 - 2 * BORDER) / size - 1)
    samples = build("GridSample", build("Reshape", deform.x, [planes, -1, height, width]), grid)
    if deform.mask is not None:
        samples = build("Mul", samples, build("Reshape", deform.mask, [planes, 1, taps * rows, columns]))
    samples = build("Reshape", samples, [batch, channels * taps, rows, columns])
    matrix = weight(deform.node).reshape(len(weight(deform.node)), -1, 1, 1)
    return build("Conv", samples, matrix, bias(deform.node), group=deform.groups)


def as_gathers(deform: Deform, build: Builder) -> ir.Value:
    """Four gathers of whole pixels, blended, then a 1×1 convolution; channels last, in four dimensions at most.

    The image gets a border of zeros and positions are clamped to it, so no sample needs a mask for lying outside.
    """
    (batch, channels, height, width), (rows, columns) = shape(deform.x), shape(deform.offset)[2:]
    slices = math.lcm(deform.groups, deform.offset_groups)  # runs of channels with one group and one offset group
    depth, points, stride = channels // slices, slices * deform.taps, (width + 3) * slices
    if batch * (height + 3) * stride > MAX_ROWS:
        raise _invalid(deform.node, f"the mobile target's form of it reads at most {MAX_ROWS} pixels")
    padded = build("Pad", deform.x, [0, 0, 1, 1, 0, 0, 2, 2])
    pixels = build("Reshape", build("Transpose", padded, perm=[0, 2, 3, 1]), [-1, depth])

    owner = np.arange(slices) * deform.offset_groups // slices
    wanted = (owner[:, None] * deform.taps + np.arange(deform.taps)).ravel()

    def per_point(value: ir.Value, indices: np.ndarray) -> ir.Value:
        last = build("Transpose", value, perm=[0, 2, 3, 1])
        return last if indices.tolist() == list(range(shape(value)[1])) else build("Gather", last, indices, axis=3)

    def locate(axis: int, limit: int) -> tuple[ir.Value, ir.Value]:
        origins = np.expand_dims(np.tile(deform.origins(axis), slices) + 1, (0, 2 - axis))
        position = _clamped(build, build("Add", per_point(deform.offset, wanted * 2 + axis), origins), limit + 1.0)
        whole = build("Floor", position)
        return whole, build("Reshape", build("Sub", position, whole), [-1, 1])

    (top, down), (left, right) = locate(0, height), locate(1, width)
    firsts = np.arange(batch)[:, None, None, None] * (height + 3) * stride + np.arange(slices).repeat(deform.taps)
    corner = build("Add", build("Mul", top, float(stride)), build("Mul", left, float(slices)))
    corner = build("Add", corner, firsts.astype(np.float32))
    corner, up = build("Reshape", corner, [-1]), build("Sub", 1.0, down)
    if deform.mask is not None:
        mask = build("Reshape", per_point(deform.mask, wanted), [-1, 1])
        up, down = build("Mul", up, mask), build("Mul", down, mask)
    samples = None
    for row, row_share in ((0, up), (stride, down)):
        for column, column_share in ((0, build("Sub", 1.0, right)), (slices, right)):
            indices = build("Cast", build("Add", corner, float(row + column)), to=ir.DataType.INT32)
            term = build("Mul", build("Gather", pixels, indices), build("Mul", row_share, column_share))
            samples = term if samples is None else build("Add", samples, term)
    samples = build("Transpose", build("Reshape", samples, [batch, rows, columns, points * depth]), perm=[0, 3, 1, 2])
    outputs = len(weight(deform.node))
    matrix = weight(deform.node).reshape(outputs, -1, depth, deform.taps).swapaxes(2, 3).reshape(outputs, -1, 1, 1)
    return build("Conv", samples, matrix, bias(deform.node), group=deform.groups)


def _clamped(build: Builder, position: ir.Value, high: float) -> ir.Value:
    """From 0 to `high`. NaN becomes 0, which Clip does not promise: it must never become an index."""
    positive = build("Greater", position, 0.0)
    zeros = build("Cast", positive, to=ir.DataType.FLOAT)  # where it matters; broadcasting is slow in TFLite's Where
    return build("Min", build("Where", positive, position, zeros), high)


def without_plugin(model: ir.Model) -> ir.Model:
    """The plugin's nodes read back as DeformConv, and then as GridSample, for a host that has no TensorRT."""
    for node in model.graph:
        if node.op_type == PLUGIN:
            node.op_type, node.domain = "DeformConv", ""
    return rewritten(model, as_grid_sample)
