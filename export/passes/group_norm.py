"""PyTorch writes GroupNorm over (batch, groups, all the rest), which merges channels with pixels.

Kept apart, they may lie in either order, so a channels-last engine need not transpose.
"""

import math

import numpy as np
import onnx_ir as ir

from ...graph import operand, output, set_constant, shape, sole_consumer


def separate_group_channels(graph: ir.Graph) -> None:
    for split in graph:
        norm = sole_consumer(output(split)) if split.op_type == "Reshape" else None
        merge = sole_consumer(output(norm)) if norm is not None and norm.op_type == "InstanceNormalization" else None
        if norm is None or merge is None or merge.op_type != "Reshape":
            continue
        whole, grouped = shape(operand(split)), shape(output(split))
        if len(whole) < 3 or len(grouped) != 3 or whole[0] != grouped[0] or whole[1] % grouped[1]:
            continue
        sizes = [*grouped[:2], whole[1] // grouped[1], math.prod(whole[2:])]
        set_constant(split, 1, np.array(sizes, np.int64))
        set_constant(merge, 1, np.array(shape(output(merge)), np.int64))
        output(split).shape, output(norm).shape = ir.Shape(sizes), ir.Shape(sizes)
