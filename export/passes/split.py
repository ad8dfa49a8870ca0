"""Turns a Split into a Slice for each part. Those have one result, and so keep INT8 values as they are."""

import onnx_ir as ir

from ...graph import Builder, attribute, operand, shape
from ...graph.editing import supersede


def slice_for_split(graph: ir.Graph) -> None:
    for node in [node for node in graph if node.op_type == "Split"]:
        build, axis, start = Builder(node), attribute(node, "axis", 0), 0
        for part in node.outputs:
            piece = build("Slice", operand(node), [start], [start := start + shape(part)[axis]], [axis])
            supersede(part, piece)
