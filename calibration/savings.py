"""How much time INT8 saves in each layer. It is counted and not clocked, so a plan comes out the same twice."""

import math
from collections.abc import Mapping

import onnx_ir as ir

from ..graph import Layer, is_weighted, layers, operand, shape, weight
from .eligible import data_inputs, source
from .plan import LayerId

PASS = 16  # multiply-adds that take about as long as writing one value and reading it again
SAVED = 0.5  # of a layer's time, by INT8


def time_saved(models: Mapping[str, ir.Model], candidates: list[LayerId]) -> dict[LayerId, float]:
    """As a share of the time of all networks in float, less the conversions to and from neighbours that stay float."""
    everything = {(name, layer.name): layer for name, model in models.items() for layer in layers(model.graph)}
    chosen = {key: everything[key] for key in candidates}
    made = {layer.output for layer in chosen.values()}
    read = {source(value) for layer in chosen.values() for value in data_inputs(layer.node)}
    total = sum(map(_time, everything.values()))

    def saved(layer: Layer) -> float:
        if layer.node.op_type == "MatMul":  # it always takes floats and gives floats
            return SAVED * _time(layer) - PASS * math.prod(shape(operand(layer.node)))
        converted = [value for value in data_inputs(layer.node) if source(value) not in made]
        converted += [] if layer.output in read else [layer.output]
        return SAVED * _time(layer) - PASS * sum(math.prod(shape(value)) for value in converted)

    return {key: saved(layer) / total for key, layer in chosen.items()}


def _time(layer: Layer) -> float:
    node = layer.node
    products = (
        weight(node)[0].size if is_weighted(node) else shape(operand(node))[-1] if node.op_type == "MatMul" else 0
    )
    return math.prod(shape(layer.output)) * (PASS + products)
