"""Other ways to write what the builtins lack, or what XNNPACK would leave to a slow kernel."""

import numpy as np
import onnx_ir as ir

from ...graph import Builder, attribute, bias, constant, is_weighted, operand, output, shape, weight
from ..resizing import resize_as_products
from .operators.windows import builtin_resize

MOST_SLICES = 2  # as in a roll


def shortcut(node: ir.Node, build: Builder) -> ir.Value | None:
    return SHORTCUTS[node.op_type](node, build) if node.op_type in SHORTCUTS else None


def gather_as_slices(node: ir.Node, build: Builder) -> ir.Value | None:
    x, indices = operand(node), constant(node, 1)
    if indices is None or indices.ndim > 1 or not indices.size or x.dtype != ir.DataType.FLOAT:
        return None
    axis = attribute(node, "axis", 0) % len(shape(x))
    indices = indices.ravel() % shape(x)[axis]
    if len(runs := np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)) > MOST_SLICES:
        return None
    parts = [build("Slice", x, [run[0]], [run[-1] + 1], [axis]) for run in runs]
    return build("Concat", *parts, axis=axis) if parts[1:] else build("Reshape", parts[0], shape(output(node)))


def without_expansion(node: ir.Node, build: Builder) -> ir.Value | None:
    """`x * gate.expand_as(x)` broadcasts by itself."""
    for index, value in enumerate(node.inputs):
        before = value and value.producer()
        if before is not None and before.op_type == "Expand" and shape(operand(node, 1 - index)) == shape(output(node)):
            return build(node.op_type, *(operand(before) if i == index else operand(node, i) for i in range(2)))
    return None


def sum_by_way_of_depthwise(node: ir.Node, build: Builder) -> ir.Value | None:
    """A network's last convolution, where each input channel feeds one of a few outputs, as `few_outputs` leaves it."""
    if not is_weighted(node) or [user.op_type for user in output(node).consumers()] != ["Identity"]:
        return None
    kernel = weight(node)
    feeds = kernel.any((2, 3), keepdims=True)
    if attribute(node, "group", 1) > 1 or kernel[0, 0].size == 1 or not 1 < len(kernel) < len(kernel[0]):
        return None
    if feeds.sum(0).max() > 1:
        return None
    options = {name: item for name, item in node.attributes.items() if name != "group"}
    filtered = build("Conv", operand(node), kernel.sum(0)[:, None], group=kernel.shape[1], **options)
    return build("Conv", filtered, feeds.astype(np.float32), bias(node))


SHORTCUTS = {
    "Conv": sum_by_way_of_depthwise,
    "Gather": gather_as_slices,
    "Resize": lambda node, build: None if builtin_resize(node) else resize_as_products(node, build),
    **dict.fromkeys(("Mul", "Div", "Sub"), without_expansion),
}
