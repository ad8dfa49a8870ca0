"""Scales quiet channels up, so that all of a tensor's channels use its one range, and down where they are read."""

import numpy as np
import onnx_ir as ir

from ..graph import attribute, bias, is_depthwise, is_weighted, operand, output, set_parameters, weight
from ..graph.channels import PINNED, channel_ids
from .observe import ChannelStatistics, Gains

# How much of its gap to the loudest channel a channel closes, as an exponent. The rest is headroom for unseen
# data, and spares the weights that read it, whose columns shrink by the same factor.
STRENGTH = 0.5
DEPTHWISE_STRENGTH = 0.8  # a depthwise layer has a scale for each channel that it reads
MOST = 1000


def choose_gains(graph: ir.Graph, statistics: dict[ir.Value, ChannelStatistics]) -> Gains:
    """No gain is below 1 and none widens a range, so a ReLU6 clips only what was never observed."""
    ids = channel_ids(graph)
    shares = np.zeros(max((int(found.max()) for found in ids.values()), default=PINNED) + 1)
    strength = np.full(len(shares), DEPTHWISE_STRENGTH)
    for value, found in ids.items():
        if any(not is_depthwise(n) and is_weighted(n) for n in value.consumers()):
            strength[found] = STRENGTH
    for value, seen in statistics.items():
        if value in ids and np.isfinite([seen.low, seen.high]).all():
            share = np.maximum(seen.high / max(seen.high.max(), 1e-30), seen.low / min(seen.low.min(), -1e-30))
            np.maximum.at(shares, ids[value], share)
    shares[PINNED] = 1
    gains = np.where(shares > 0, shares, 1) ** -strength
    gains = np.round(gains.clip(1, MOST), 1)
    return {value: gains[found] for value, found in ids.items()}


def spread_gains(graph: ir.Graph, by_layer: dict[str, list[float]], quantised: set[ir.Value]) -> Gains:
    """From the gains of weighted layers to those of every value. Channels that stay in float are left alone."""
    ids = channel_ids(graph)
    gains = np.ones(max((int(found.max()) for found in ids.values()), default=PINNED) + 1)
    for node in graph:
        if by_layer.get(str(node.name)):
            gains[ids[output(node)]] = by_layer[str(node.name)]
    used = np.zeros(len(gains), bool)
    for value in quantised & ids.keys():
        used[ids[value]] = True
    used[PINNED] = False
    return {value: np.where(used, gains, 1)[found] for value, found in ids.items()}


def apply_gains(graph: ir.Graph, gains: Gains) -> None:
    for node in filter(is_weighted, graph):
        up, down = gains[output(node)], gains.get(operand(node), np.ones(1))
        if (up != 1).any() or (down != 1).any():
            set_parameters(node, weight(node) * per_weight(node, 1 / down) * per_row(node, up), bias(node) * up)


def per_row(node: ir.Node, values: np.ndarray) -> np.ndarray:
    """A number for each output channel, shaped to broadcast against the weight."""
    return values.reshape(-1, *[1] * (weight(node).ndim - 1))


def per_weight(node: ir.Node, values: np.ndarray) -> np.ndarray:
    """A number for each input channel, shaped to broadcast against the weight."""
    groups, (rows, columns, *kernel) = attribute(node, "group", 1), weight(node).shape
    grouped = np.broadcast_to(values, groups * columns).reshape(groups, columns, *[1] * len(kernel))
    return grouped.repeat(rows // groups, 0) if groups > 1 else grouped
