"""Follows channels through a graph, to learn which can be rescaled without changing its results."""

import itertools

import numpy as np
import onnx_ir as ir

from .layers import is_spatial_mean, is_weighted, layers, moves_values
from .nodes import attribute, constant, operand, output, shape

# A positive factor on a channel passes through these.
SCALE_FREE = {"Relu", "PRelu", "LeakyRelu", "MaxPool", "AveragePool", "Resize", "Reshape", "Flatten"}
PINNED = 0


def channel_ids(graph: ir.Graph) -> dict[ir.Value, np.ndarray]:
    """An id for each channel of each value. Channels with one id scale together; PINNED ones must stay as they are."""
    parents = [PINNED]

    def fresh(count: int) -> list[int]:
        parents.extend(range(len(parents), len(parents) + count))
        return parents[len(parents) - count :]

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    def join(these: list[int], those: list[int] | None = None) -> None:
        for pair in zip(these, those or itertools.repeat(PINNED), strict=False):
            low, high = sorted(map(root, pair))
            parents[high] = low

    ids: dict[ir.Value, list[int]] = {}
    for layer in layers(graph):
        node = layer.node
        given = [ids.get(value) for value in node.inputs if value is not None]
        result, first, used = output(node), given[0] if given else None, 1
        if is_weighted(node):
            ids[result] = fresh(shape(result)[1])
        elif first and _keeps_channels(node):
            ids[result] = first
        elif first and (added := _added_channels(node)):
            ids[result] = fresh(added[0]) + first + fresh(added[1])
        elif node.op_type == "Add" and first and given[1] and _same_channels(node):
            join(first, given[1])
            ids[result], used = first, 2
        elif node.op_type == "Concat" and all(given) and attribute(node, "axis") % len(shape(result)) == 1:
            ids[result], used = [index for part in given for index in part or ()], len(given)
        else:
            used = 0
        if result in ids:  # a fused ReLU6 is let through too: calibration sees its output, and keeps it below 6
            ids[layer.output] = ids[result]
        for other in given[used:]:
            join(other or [])
    for value in graph.outputs:
        join(ids.get(value, []))
    return {value: np.array([root(index) for index in indices]) for value, indices in ids.items()}


def _same_channels(node: ir.Node) -> bool:
    result = shape(output(node))
    return all(shape(v)[:2] == result[:2] and len(shape(v)) == len(result) for v in node.inputs if v is not None)


def _keeps_channels(node: ir.Node) -> bool:
    before, after = shape(operand(node)), shape(output(node))
    if before[:2] != after[:2]:
        return False
    return node.op_type in SCALE_FREE or is_spatial_mean(node)


def _added_channels(node: ir.Node) -> list[int] | None:
    """How many channels of zeros a Pad puts before and after."""
    pads = constant(node, 1) if node.op_type == "Pad" and moves_values(node) and len(node.inputs) < 4 else None
    return None if pads is None or pads.min() < 0 else pads.reshape(2, -1)[:, 1].tolist()
