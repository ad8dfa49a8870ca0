"""A plan turned into numbers: the graph with its gains applied, each value's grid, and integer weights."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from ..graph import bias, is_projection, is_weighted, operand, tidy, weight
from ..runtime.errors import AlightError
from ..runtime.quantization import Quantization
from .eligible import data_inputs, eligible_layers, ranged_values, source
from .equalise import apply_gains, per_row, per_weight, spread_gains
from .plan import Channels, Plan

HALF_MAX = float(np.finfo(np.float16).max)


class IntegerWeights(NamedTuple):
    values: np.ndarray  # int8, symmetric
    scales: np.ndarray  # one for each output channel
    bias: np.ndarray  # int32
    bias_scales: np.ndarray


class IntegerMatrix(NamedTuple):
    values: np.ndarray  # int8, symmetric, with a column for each output
    scales: np.ndarray


@dataclass(frozen=True)
class Encoding:
    """By the names of layers and values. The empty encoding is plain float32."""

    half: bool = False  # the weights of the float layers, and on a Jetson their arithmetic too
    int8: frozenset[str] = frozenset()
    grids: dict[str, Quantization] = field(default_factory=dict)
    weights: dict[str, IntegerWeights] = field(default_factory=dict)
    kernel_grids: dict[str, Quantization] = field(default_factory=dict)  # of INT8 deformable convolutions' inputs
    gains: dict[str, np.ndarray] = field(default_factory=dict)
    projections: dict[str, IntegerMatrix] = field(default_factory=dict)  # on a CPU, each row has its own scale

    def halves(self, parameter: np.ndarray) -> bool:
        return self.half and parameter.dtype == np.float32 and np.abs(parameter).max() <= HALF_MAX


def encode(model: ir.Model, plan: Plan, network: str) -> tuple[ir.Model, Encoding]:
    chosen = frozenset(name for owner, name in plan.int8_layers() if owner == network)
    if not chosen:
        return model, Encoding()
    model = model.clone()
    graph, channels, entries = model.graph, plan.channels.get(network, {}), plan.layers[network]
    eligible = {layer.name: layer for layer in eligible_layers(graph)}
    if stray := chosen - eligible.keys():
        raise AlightError(f"The plan asks for INT8 in {network}:{min(stray)}, which is not a layer that can take it.")
    projections = {name: _integer_matrix(eligible[name].node) for name in chosen if is_projection(eligible[name].node)}
    layers = [layer for name, layer in eligible.items() if name in chosen and name not in projections]
    values = {value for layer in layers for value in (layer.output, *data_inputs(layer.node))}
    values |= {operand(eligible[name].node) for name in projections}  # TensorRT has no scale for each row
    bounds = {layer.output: layer.bounds for layer in eligible.values()}
    names = {value: name for name, value in ranged_values(graph).items()}
    try:
        grids = {
            str(value.name): Quantization.from_range(
                *np.clip(entries[names[source(value)]].range, *bounds.get(source(value), (None, np.inf)))
            )
            for value in values
        }
        gains = spread_gains(graph, {name: found.gains for name, found in channels.items()}, values)
        apply_gains(graph, gains)
        weights, kernel_grids = {}, {}
        for node in filter(is_weighted, (layer.node for layer in layers)):
            if node.op_type == "DeformConv":  # the kernel rounds its own weights
                kernel_grids[str(node.name)] = grids[str(operand(node).name)]
                continue
            means = np.array(channels.get(str(node.name), Channels()).input_means or [0]) * gains.get(operand(node), 1)
            weights[str(node.name)] = _integer_weights(node, grids[str(operand(node).name)].scale, means)
    except (KeyError, ValueError) as error:
        raise AlightError(f"The plan does not fit the layers of {network} ({error!r}). Calibrate again.") from error
    named_gains = {str(value.name): found for value, found in gains.items() if (found != 1).any()}
    int8 = chosen.difference(kernel_grids, projections)
    return tidy(model, infer_shapes=False), Encoding(
        False, int8, grids, weights, kernel_grids, named_gains, projections
    )


def _integer_matrix(node: ir.Node) -> IntegerMatrix:
    scales = np.maximum(np.abs(weight(node)).max(0), 1e-20) / 127
    return IntegerMatrix(np.rint(weight(node) / scales).astype(np.int8), scales)


def _integer_weights(node: ir.Node, input_scale: float, input_means: np.ndarray) -> IntegerWeights:
    real, offsets = weight(node), bias(node)
    peaks = np.abs(real).reshape(len(real), -1).max(1)
    # A row of tiny weights takes a coarser scale than it needs, so that its bias still fits 32 bits.
    floor = np.maximum(np.abs(offsets) / input_scale / 2**30, max(float(peaks.max()), 1e-20) * 1e-7)
    scales = np.maximum(peaks / 127, floor).astype(np.float32)
    exact = real / per_row(node, scales)
    values = np.rint(exact)
    drift = ((values - exact) * per_weight(node, input_means)).reshape(len(real), -1).sum(1) * scales
    bias_scales = scales * np.float32(input_scale)
    corrected = np.rint((offsets - drift) / bias_scales).astype(np.int32)
    return IntegerWeights(values.astype(np.int8), scales, corrected, bias_scales)
