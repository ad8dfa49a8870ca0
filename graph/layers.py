"""The unit that is quantised and written: an operator, with the bias, ReLU or ReLU6 that engines fuse into it."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from .nodes import attribute, constant, operand, output, set_constant, shape, sole_consumer

UNBOUNDED = (-np.inf, np.inf)
BIAS_INPUT = {"Conv": 2, "Gemm": 2, "DeformConv": 3}
REARRANGING = {"MaxPool", "Resize", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice"}


@dataclass(frozen=True)
class Layer:
    node: ir.Node
    output: ir.Value  # after the activation
    bounds: tuple[float, float] = UNBOUNDED

    @property
    def name(self) -> str:
        return str(self.node.name)

    @property
    def offsets(self) -> np.ndarray:
        """A projection's bias."""
        adding = self.output.producer()
        return constant(adding, 1) if adding and adding is not self.node else np.zeros_like(weight(self.node)[0])


def layers(graph: ir.Graph) -> list[Layer]:
    found, fused = [], set()
    for node in graph:
        if node in fused:
            continue
        after = sole_consumer(output(node))
        if after is not None and node.op_type in ("Conv", "Gemm", "Add") and (bounds := activation_bounds(after)):
            fused.add(after)
            found.append(Layer(node, output(after), bounds))
        elif after is not None and is_projection(node) and _adds_bias(after, weight(node).shape[1]):
            fused.add(after)
            found.append(Layer(node, output(after)))
        else:
            found.append(Layer(node, output(node)))
    return found


def _adds_bias(node: ir.Node, channels: int) -> bool:
    return node.op_type == "Add" and np.shape(constant(node, 1)) == (channels,)


def activation_bounds(node: ir.Node) -> tuple[float, float] | None:
    if node.op_type == "Relu":
        return 0.0, np.inf
    if node.op_type == "Clip" and (constant(node, 1), constant(node, 2)) == (0, 6):
        return 0.0, 6.0
    return None


def batch_norm_terms(node: ir.Node) -> tuple[np.ndarray, np.ndarray] | None:
    """What a BatchNorm with fixed statistics multiplies each channel by, and then adds."""
    found = [constant(node, index) for index in range(1, 5)] if node.op_type == "BatchNormalization" else [None]
    if any(item is None for item in found):
        return None
    gain, shift, mean, variance = np.array(found)
    gain = gain / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
    return gain, shift - mean * gain


def is_weighted(node: ir.Node) -> bool:
    """A 2-D convolution or a linear layer with fixed parameters, whose weight has a row for each output channel."""
    if node.op_type not in BIAS_INPUT or weight(node) is None or weight(node).dtype != np.float32:
        return False
    if node.op_type == "Gemm":
        form = [attribute(node, *pair) for pair in (("transA", 0), ("transB", 0), ("alpha", 1), ("beta", 1))]
        if form != [0, 1, 1, 1]:
            return False
    return weight(node).ndim in (2, 4) and np.shape(bias(node)) == (len(weight(node)),)


def is_projection(node: ir.Node) -> bool:
    """A linear layer over tokens, or other rows: a product with a fixed matrix that has a column for each output."""
    matrix = weight(node) if node.op_type == "MatMul" else None
    return matrix is not None and matrix.ndim == 2 and matrix.dtype == np.float32 and len(shape(operand(node))) > 1


def is_depthwise(node: ir.Node) -> bool:
    """One filter for each channel."""
    groups = attribute(node, "group", 1)
    return node.op_type == "Conv" and is_weighted(node) and groups > 1 and weight(node).shape[:2] == (groups, 1)


def is_pointwise(node: ir.Node) -> bool:
    """A plain 1×1 convolution."""
    if node.op_type != "Conv" or not is_weighted(node) or weight(node).shape[2:] != (1, 1):
        return False
    plain = {"group": 1, "strides": 1, "pads": 0}
    return all(np.all(np.equal(attribute(node, name, value), value)) for name, value in plain.items())


def is_spatial_mean(node: ir.Node) -> bool:
    axes = constant(node, 1) if node.op_type == "ReduceMean" else None
    spatial = axes is not None and axes.size > 0 and (axes % len(shape(operand(node))) > 1).all()
    return spatial or node.op_type == "GlobalAveragePool"


def moves_values(node: ir.Node) -> bool:
    """Its output lies within its input's range, so it runs on 8-bit values as they are."""
    if node.op_type == "Pad":
        return attribute(node, "mode", "constant") == "constant" and constant(node, 2, 0) == 0
    return node.op_type in REARRANGING and attribute(node, "mode") != "cubic" and len(node.outputs) == 1


def weight(node: ir.Node) -> np.ndarray:
    return constant(node, 1)


def bias(node: ir.Node) -> np.ndarray:
    return constant(node, BIAS_INPUT[node.op_type], np.zeros(len(weight(node)), np.float32))


def set_parameters(node: ir.Node, weight: np.ndarray, bias: np.ndarray) -> None:
    set_constant(node, 1, weight.astype(np.float32))
    set_constant(node, BIAS_INPUT[node.op_type], bias.astype(np.float32))
