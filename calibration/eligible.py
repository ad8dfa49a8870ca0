"""Which layers may be quantised at all, and whose ranges they need."""

from collections.abc import Collection

import onnx_ir as ir

from ..graph import Layer, is_projection, is_weighted, layers, moves_values, operand, output, shape
from ..graph.deform import PLUGIN

# Layers without weights, which gain from INT8 only between two layers that are.
JOINS = {"Add", "Concat"}
FEWEST_INPUTS = 16  # of a projection. Fewer are measurements, such as a size, and rounding them saves no time.
# The inputs that hold indices, masks or positions, or become them.
EXACT_INPUTS = {"DeformConv": (2, 4), PLUGIN: (2,), "Where": (0,)} | dict.fromkeys(
    ("GridSample", "Gather", "GatherElements", "GatherND", "ScatterND", "ScatterElements", "RoiAlign"), (1,)
)
DECIDING = {"Softmax", "LogSoftmax", "ArgMax", "ArgMin", "TopK", "Floor", "Round", "Greater", "Less", "Equal"}


def eligible_layers(graph: ir.Graph) -> list[Layer]:
    exact, candidates, in_int8 = exact_nodes(graph), [], set()
    for layer in layers(graph):
        node = layer.node
        follows = node.op_type in JOINS and any(source(value) in in_int8 for value in data_inputs(node))
        if not ((has_weights(node) or follows) and _computed_floats(node)):
            continue
        if node.op_type == "MatMul" and shape(operand(node))[-1] < FEWEST_INPUTS:
            continue
        if node.op_type in ("DeformConv", "MatMul"):  # they answer in float, so may end a path that must stay exact
            candidates.append(layer)
        elif node not in exact:
            candidates.append(layer)
            in_int8.add(layer.output)
    found, read_as_int8 = [], set()
    for layer in reversed(candidates):
        if has_weights(layer.node) or layer.output in read_as_int8:
            found.append(layer)
            read_as_int8.update(map(source, data_inputs(layer.node)))
    return found[::-1]


def has_weights(node: ir.Node) -> bool:
    return is_weighted(node) or is_projection(node)


def data_inputs(node: ir.Node) -> list[ir.Value]:
    """The inputs that an INT8 layer reads as INT8."""
    return [operand(node, index) for index in range(len(node.inputs) if node.op_type in JOINS else 1)]


def source(value: ir.Value) -> ir.Value:
    """The value whose range this one shares: it was only moved since."""
    while (node := value.producer()) is not None and moves_values(node):
        value = operand(node)
    return value


def ranged_values(graph: ir.Graph) -> dict[str, ir.Value]:
    """The values that need a range, by the name of the layer or the input that yields them."""
    needed = set()
    for layer in eligible_layers(graph):
        needed |= {layer.output, *map(source, data_inputs(layer.node))}
    named = {str(value.name): value for value in graph.inputs}
    for layer in layers(graph):
        named[layer.name] = layer.output
        named |= {str(value.name): value for value in layer.node.outputs[1:]}
    return {name: value for name, value in named.items() if value in needed}


def _computed_floats(node: ir.Node) -> bool:
    fixed = (ir.convenience.get_const_tensor(source(value)) is not None for value in data_inputs(node))
    return output(node).dtype == ir.DataType.FLOAT and not any(fixed)


def exact_nodes(graph: ir.Graph, tolerant: Collection[str] = ()) -> set[ir.Node]:
    """Everything from an output, index, mask or position back to the weighted layers that compute it.

    `tolerant` operators ask no exactness of their inputs.
    """
    pending: list[ir.Value | None] = list(graph.outputs)
    for node in graph:
        decides = node.op_type in DECIDING.difference(tolerant)
        indices = range(len(node.inputs)) if decides else EXACT_INPUTS.get(node.op_type, ())
        pending += [value for index, value in enumerate(node.inputs) if index in indices]
    exact = set()
    while pending:
        value = pending.pop()
        node = None if value is None else value.producer()
        if node is not None and node not in exact:
            exact.add(node)
            pending += [] if has_weights(node) or node.op_type in tolerant else node.inputs
    return exact
