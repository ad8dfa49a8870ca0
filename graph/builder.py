"""Adds nodes to a graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from .nodes import initializer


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
