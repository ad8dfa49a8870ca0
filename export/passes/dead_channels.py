"""Removes channels that training switched off: those that no weight reads, and those that are constant."""

import numpy as np
import onnx_ir as ir

from ...graph import (
    Layer,
    attribute,
    bias,
    is_depthwise,
    is_pointwise,
    is_spatial_mean,
    is_weighted,
    layers,
    operand,
    output,
    set_parameters,
    shape,
    sole_consumer,
    weight,
)

MULTIPLE = 16  # engines work on whole vectors of channels


def remove_dead_channels(graph: ir.Graph) -> None:
    by_node = {layer.node: layer for layer in layers(graph)}
    for first in by_node.values():
        if first.node.op_type != "Conv" or not is_weighted(first.node) or attribute(first.node, "group", 1) > 1:
            continue
        chain = [first]  # and the layers after it that treat each channel alone
        while (node := sole_consumer(chain[-1].output)) is not None and (is_depthwise(node) or is_spatial_mean(node)):
            chain.append(by_node[node])
        end = chain[-1].output
        if end.uses() and not end.is_graph_output() and all(_mixes_channels(node, end) for node in end.consumers()):
            _prune(chain, list(end.consumers()))


def _mixes_channels(node: ir.Node, value: ir.Value) -> bool:
    return (is_pointwise(node) or (node.op_type == "Gemm" and is_weighted(node))) and operand(node) is value


def _prune(chain: list[Layer], readers: list[ir.Node]) -> None:
    weighted = [layer for layer in chain if is_weighted(layer.node)]
    last = weighted[-1]
    matrices = [weight(node).reshape(len(weight(node)), -1) for node in readers]
    varies = weight(last.node).any((1, 2, 3))
    keep = np.asarray(varies & np.concatenate(matrices).any(0))
    keep[np.flatnonzero(~keep)[: -keep.sum() % MULTIPLE if keep.any() else MULTIPLE]] = True
    if keep.all():
        return
    constants = np.where(keep | varies, 0, bias(last.node).clip(*last.bounds))
    for node, matrix in zip(readers, matrices, strict=True):
        set_parameters(node, weight(node)[:, keep], bias(node) + matrix @ constants)
    for layer in weighted:
        if is_depthwise(layer.node):
            layer.node.attributes["group"] = ir.AttrInt64("group", int(keep.sum()))
        set_parameters(layer.node, weight(layer.node)[keep], bias(layer.node)[keep])
    for value in {value for layer in chain for value in (output(layer.node), layer.output)}:
        value.shape = ir.Shape([shape(value)[0], int(keep.sum()), *shape(value)[2:]])
        value.meta["channels"] = np.flatnonzero(keep).tolist()  # of the module's, for comparing with PyTorch
