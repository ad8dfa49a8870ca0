"""Adds nodes to a graph."""

import gc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common

from .nodes import initializer, output

LARGE = 32 << 20  # bytes


class Builder:
    """Inserts nodes beside `anchor`, under its name. Lists become int64 constants, and Python floats float32 ones."""

    def __init__(self, anchor: ir.Node, after: bool = False) -> None:
        assert anchor.graph is not None
        self._anchor, self._after, self._graph, self._prefix = anchor, after, anchor.graph, anchor.name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> ir.Value:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, results: int, *inputs: Any, **attributes: Any) -> Sequence[ir.Value]:
        values = [item if item is None or isinstance(item, ir.Value) else self.constant(item) for item in inputs]
        node = ir.node(operator, values, attributes, num_outputs=results, name=self._name(operator))
        for index, value in enumerate(node.outputs):
            value.name = f"{node.name}.{index}" if index else node.name
        (self._graph.insert_after if self._after else self._graph.insert_before)(self._anchor, node)
        self._anchor = node if self._after else self._anchor
        return node.outputs

    def cast(self, value: ir.Value, to: ir.DataType) -> ir.Value:
        result = self("Cast", value, to=to)
        result.type, result.shape = ir.TensorType(to), value.shape
        return result

    def constant(self, item: Any) -> ir.Value:
        dtype = np.int64 if isinstance(item, list) else np.float32 if isinstance(item, float) else None
        return initializer(self._graph, self._name("constant"), np.asarray(item, dtype))

    def _name(self, kind: str) -> str:
        count = self._graph.meta["built"] = self._graph.meta.get("built", 0) + 1
        return f"{self._prefix}/{kind}{count}"


Replacement = Callable[[ir.Node, Builder], ir.Value | None]


def supersede(old: ir.Value, new: ir.Value) -> None:
    """`new` takes the name, the shape and the uses of `old`."""
    new.name, old.name = old.name, f"{new.name}:replaced"
    new.shape, new.type = old.shape, old.type
    new.meta.update(old.meta)
    old.replace_all_uses_with(new, replace_graph_outputs=True)


def replace(graph: ir.Graph, replacement: Replacement) -> bool:
    """Each node's replacement, if it has one, supersedes its result. True if any has."""
    found = [(output(node), replacement(node, Builder(node))) for node in list(graph)]
    for old, new in found:
        if new is not None:
            supersede(old, new)
    return any(new is not None for _, new in found)


def replaced(model: ir.Model, replacement: Replacement) -> ir.Model:
    model = model.clone()
    return tidy(model) if replace(model.graph, replacement) else model


def tidy(model: ir.Model, infer_shapes: bool = True) -> ir.Model:
    """Drop what edits left unused, and find the shapes of new values."""
    common.RemoveUnusedNodesPass()(model)
    if infer_shapes:
        common.ShapeInferencePass(strict_mode=False)(model)
    return model


def without_leftovers(content: bytes) -> bytes:
    """Frees the graphs that a large file was made from. They are full of cycles, and each holds the weights."""
    if len(content) > LARGE:
        gc.collect()
    return content


def serialise(model: ir.Model) -> bytes:
    return ir.to_proto(model).SerializeToString()
