"""Folds a BatchNorm into the weighted layer before it, where PyTorch's exporter has not: after DeformConv, say."""

import numpy as np
import onnx_ir as ir

from ...graph import batch_norm_terms, bias, is_weighted, output, set_parameters, sole_consumer, weight


def fold_batch_norm(graph: ir.Graph) -> None:
    for node in list(filter(is_weighted, graph)):
        norm = sole_consumer(output(node))
        if norm is None or (terms := batch_norm_terms(norm)) is None:
            continue
        gain, shift = terms
        set_parameters(node, np.einsum("o...,o->o...", weight(node), gain), bias(node) * gain + shift)
        output(norm).replace_all_uses_with(output(node), replace_graph_outputs=True)
        graph.remove(norm, safe=True)
        output(node).name = output(norm).name
