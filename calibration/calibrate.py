"""From samples to a plan with every eligible layer in INT8."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import onnx_ir as ir

from ..graph import constant, is_weighted, operand, output
from ..runtime.samples import Call
from .eligible import data_inputs, eligible_layers, source
from .equalise import choose_gains
from .observe import Gains, Observer, Range
from .plan import Channels, LayerPlan, Plan
from .ranges import best_range


def calibrate(models: Mapping[str, ir.Model], calls: Callable[[str], Iterable[Call]], name: str, weights: str) -> Plan:
    """`calls(description)` streams the samples as the networks see them. A network that none reaches stays float."""
    observers = {network: Observer(model) for network, model in models.items()}
    for call in calls("Measuring channels"):
        observers[call.network].measure(call.inputs)
    gains = {network: choose_gains(models[network].graph, seen.statistics) for network, seen in observers.items()}
    limits = {network: _limits(seen, gains[network]) for network, seen in observers.items()}
    for call in calls("Choosing ranges"):
        observers[call.network].count(call.inputs, gains[call.network], limits[call.network])
    reached = [network for network, seen in observers.items() if seen.statistics]
    return Plan(
        model=name,
        weights=weights,
        layers={net: _layer_plans(models[net].graph, observers[net], limits[net]) for net in reached},
        channels={net: _channels(models[net].graph, observers[net], gains[net]) for net in reached},
    )


def _limits(observer: Observer, gains: Gains) -> dict[ir.Value, Range]:
    """The extremes after equalisation, for the values that stayed finite."""
    limits = {}
    for value in observer.statistics.keys() & observer.ranged.values():
        seen, gain = observer.statistics[value], gains.get(value, 1)
        low, high = float((seen.low * gain).min()), float((seen.high * gain).max())
        if -1e30 < low <= high < 1e30:
            limits[value] = min(low, 0), max(high, 0)
    return limits


def _layer_plans(graph: ir.Graph, observer: Observer, limits: dict[ir.Value, Range]) -> dict[str, LayerPlan]:
    int8 = {
        layer.name
        for layer in eligible_layers(graph)
        if all(source(value) in limits for value in (layer.output, *data_inputs(layer.node)))
    }
    plans = {}
    for name, value in observer.ranged.items():
        if value in limits:
            low, high = _pixel_range(value) or best_range(observer.histograms[value], *limits[value])
            plans[name] = LayerPlan("int8" if name in int8 else "float", (_short(low, 5), _short(high, 5)))
    return plans


def _pixel_range(value: ir.Value) -> Range | None:
    node = value.producer()
    return (0, 255 * float(constant(node, 1))) if node is not None and node.op_type == "DequantizeLinear" else None


def _channels(graph: ir.Graph, observer: Observer, gains: Gains) -> dict[str, Channels]:
    channels = {}
    for node in filter(is_weighted, graph):
        seen, gain = observer.statistics.get(operand(node)), gains[output(node)]
        means = [_short(mean, 2) for mean in seen.mean] if seen and np.isfinite(seen.mean).all() else []
        channels[str(node.name)] = Channels(means, gain.tolist() if (gain != 1).any() else [])
    return channels


def _short(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
