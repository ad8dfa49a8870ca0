"""Short ways to ask about a node or a value. Every shape is static."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir


def attribute(node: ir.Node, name: str, default: Any = None) -> Any:
    return node.attributes[name].value if name in node.attributes else default


def operand(node: ir.Node, index: int = 0) -> ir.Value:
    value = node.inputs[index]
    assert value is not None, f"{node.name} has no input {index}"
    return value


def output(node: ir.Node) -> ir.Value:
    return node.outputs[0]


def constant(node: ir.Node, index: int, default: Any = None) -> Any:
    """That input as an array; `default` if it is left out; None if it is computed at run time."""
    value = node.inputs[index] if index < len(node.inputs) else None
    if value is None:
        return default
    tensor = ir.convenience.get_const_tensor(value)
    return None if tensor is None else tensor.numpy()


def shape(value: ir.Value) -> list[int]:
    assert value.shape is not None, f"{value.name} has no shape"
    return list(value.shape.numpy())


def sole_consumer(value: ir.Value) -> ir.Node | None:
    return value.consumers()[0] if len(value.uses()) == 1 and not value.is_graph_output() else None


def window_pads(node: ir.Node, kernel: Sequence[int]) -> np.ndarray:
    """What a convolution's or pooling's windows really cover outside its input: a row for before, and one for after."""
    before = np.array(attribute(node, "pads", [0] * len(kernel))[: len(kernel)])
    reach = (np.array(kernel) - 1) * attribute(node, "dilations", 1) + 1
    span = (np.array(shape(output(node))[2:]) - 1) * attribute(node, "strides", 1) + reach
    return np.array([before, np.maximum(span - before - shape(operand(node))[2:], 0)])


def initializer(graph: ir.Graph, name: str, array: np.ndarray) -> ir.Value:
    while name in graph.initializers:
        name += "'"
    tensor = ir.tensor(np.asarray(array, order="C"), name=name)
    value = ir.val(name, tensor.dtype, array.shape, const_value=tensor)
    graph.register_initializer(value)
    return value


def set_constant(node: ir.Node, index: int, array: np.ndarray) -> None:
    """Give the node a constant of its own: the one that it replaces may be shared."""
    assert node.graph is not None
    node.resize_inputs(max(len(node.inputs), index + 1))
    node.replace_input_with(index, initializer(node.graph, f"{node.name}:{index}", array))
