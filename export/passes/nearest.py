"""Spells out a nearest-neighbour resize as gathers where an engine would round to other pixels than PyTorch does."""

import numpy as np
import onnx_ir as ir

from ...graph import Builder, attribute, constant, operand, output, replace, shape


def gather_disputed_pixels(graph: ir.Graph) -> None:
    replace(graph, _as_gathers)


def _as_gathers(node: ir.Node, build: Builder) -> ir.Value | None:
    settings = [attribute(node, name) for name in ("mode", "coordinate_transformation_mode", "nearest_mode", "axes")]
    if node.op_type != "Resize" or settings != ["nearest", "asymmetric", "floor", None]:
        return None
    x, given = operand(node), constant(node, 2, np.zeros(0))
    before, after = np.array([shape(x), shape(output(node))], np.float32)
    written = given.astype(str).astype(float)  # PyTorch inverts the factor as it was written: 1.3, not its float32
    scales, steps = (given, (1 / written).astype(np.float32)) if given.size else (after / before, before / after)
    places = [np.arange(size, dtype=np.float32) for size in after]
    pytorch = [np.floor(place * step) for place, step in zip(places, steps, strict=True)]
    onnx = [place / scale for place, scale in zip(places, scales, strict=True)]
    tflite = [place * step for place, step in zip(places, before / after, strict=True)]
    if all(np.array_equal(np.concatenate(pytorch), np.floor(np.concatenate(found))) for found in (onnx, tflite)):
        return None
    for axis, indices in enumerate(pytorch):
        if not np.array_equal(indices, np.arange(before[axis])):
            x = build("Gather", x, indices.clip(max=before[axis] - 1).astype(np.int64), axis=axis)
    return x
