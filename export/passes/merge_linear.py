"""Two linear layers with nothing between them are one. They are merged where the one takes less work than the two."""

import math

import numpy as np
import onnx_ir as ir

from ...graph import (
    Builder,
    Layer,
    attribute,
    bias,
    is_projection,
    is_weighted,
    layers,
    operand,
    output,
    set_parameters,
    shape,
    sole_consumer,
    weight,
)
from ...graph.editing import supersede


def merge_linear_layers(graph: ir.Graph) -> None:
    while any(_merged(first, second) for first, second in _neighbours(graph)):
        for node in reversed(graph):
            if not any(value.uses() or value.is_graph_output() for value in node.outputs):
                graph.remove(node, safe=True)


def _neighbours(graph: ir.Graph) -> list[tuple[Layer, Layer]]:
    by_node = {layer.node: layer for layer in layers(graph)}
    following = ((layer, sole_consumer(layer.output)) for layer in by_node.values())
    return [(layer, by_node[node]) for layer, node in following if node and node.op_type == layer.node.op_type]


def _merged(first: Layer, second: Layer) -> bool:
    if is_projection(first.node) and is_projection(second.node):
        return _merge_projections(first, second)
    plain = first.output is output(first.node) and first.node.op_type != "DeformConv"
    return plain and is_weighted(first.node) and is_weighted(second.node) and _merge_weighted(first.node, second.node)


def _merge_weighted(first: ir.Node, second: ir.Node) -> bool:
    """The second becomes both. One of them must look at one pixel only."""
    if _reads_one_pixel(second):
        window = first
    elif _reads_one_pixel(first) and not (bias(first).any() and np.any(attribute(second, "pads", 0))):
        window = second  # its padding would lack the first's bias
    else:
        return False
    merged_work = math.prod(shape(output(second))) * shape(operand(first))[1] * weight(window)[0, 0].size
    if merged_work >= _work(first) + _work(second):
        return False
    early, late = _dense(first), _dense(second)
    offsets = bias(second) + late.reshape(*late.shape[:2], -1).sum(2) @ bias(first)
    settings = {name: value for name, value in window.attributes.items() if name != "group"}
    set_parameters(second, np.einsum("om...,mi...->oi...", late, early, optimize=True), offsets)
    second.attributes.clear()
    second.attributes.update(settings)
    second.replace_input_with(0, operand(first))
    return True


def _merge_projections(first: Layer, second: Layer) -> bool:
    early, late = weight(first.node).astype(float), weight(second.node).astype(float)
    if len(early) * late.shape[1] >= early.size + late.size:
        return False
    build, offsets = Builder(second.node), second.offsets + first.offsets @ late
    product = build("MatMul", operand(first.node), (early @ late).astype(np.float32))
    product.shape, product.type = second.output.shape, second.output.type
    supersede(second.output, build("Add", product, offsets.astype(np.float32)))
    return True


def _dense(node: ir.Node) -> np.ndarray:
    """Its weight, with zeros between the channels of different groups."""
    groups = np.split(weight(node).astype(float), attribute(node, "group", 1))
    blocks = np.einsum("gh,goi...->gohi...", np.eye(len(groups)), np.array(groups))
    return blocks.reshape(len(weight(node)), -1, *weight(node).shape[2:])


def _reads_one_pixel(node: ir.Node) -> bool:
    strided, padded = np.max(attribute(node, "strides", 1)) > 1, np.any(attribute(node, "pads", 0))
    return weight(node)[0, 0].size == 1 and not strided and not padded


def _work(node: ir.Node) -> int:
    return math.prod(shape(output(node))) * weight(node)[0].size
