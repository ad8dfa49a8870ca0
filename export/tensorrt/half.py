"""Turns a float32 graph into a half-precision one, but for the nodes that half precision would harm."""

import numpy as np
import onnx_ir as ir

from ...calibration.eligible import exact_nodes
from ...calibration.peaks import PEAK
from ...graph import Builder, attribute, constant, is_projection, moves_values, operand, output
from ...graph.deform import PLUGIN

FLOAT, HALF = ir.DataType.FLOAT, ir.DataType.FLOAT16
# All others stay in float32: normalisations, sums, powers, exponentials, divisions and sampling among them.
TOLERANT = {
    *("Conv", "ConvTranspose", "Gemm", "MatMul", PLUGIN, "BatchNormalization", "QuantizeLinear", "DequantizeLinear"),
    *("Add", "Sub", "Mul", "Abs", "Neg", "Max", "Min", "Concat", "Softmax"),
    *("Relu", "Clip", "PRelu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Gelu"),
    *("AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceMax"),
}
ALWAYS_FLOAT = {"Resize": (1, 2), PLUGIN: (2,)}  # inputs: scales, and the offsets of the sampling positions
# Half precision ends at 65504, and loses digits below 6e-5. A tensor's peak keeps a factor of 16 from both.
QUIETEST, LOUDEST = 1e-3, 4096


def sensitive_nodes(graph: ir.Graph) -> set[ir.Node]:
    """Those that give outputs, indices or positions; that meet very large or small values; and residual streams."""
    held = exact_nodes(graph, tolerant=("Softmax", "LayerNormalization"))
    held |= {node for node in graph if not all(_fits(value) for value in (*node.inputs, *node.outputs) if value)}
    scaling = (node for node in graph if {attribute(node, "alpha", 1), attribute(node, "beta", 1)} != {1})
    held |= {node for node in scaling if node.op_type == "Gemm"}  # TensorRT's parser makes those factors float32
    return held | residual_streams(graph)


def residual_streams(graph: ir.Graph) -> set[ir.Node]:
    """The additions that lead to a LayerNorm, where a transformer keeps its loudest values."""
    pending = [operand(node) for node in graph if node.op_type == "LayerNormalization"]
    seen = set()
    while pending:
        node = pending.pop().producer()
        if node and node not in seen and (moves_values(node) or (node.op_type == "Add" and not _adds_a_bias(node))):
            seen.add(node)
            pending += filter(None, node.inputs)
    return seen


def compute_in_half(graph: ir.Graph, held: set[ir.Node]) -> None:
    converted: dict[tuple[ir.Value, ir.DataType], ir.Value] = {}
    for node in list(graph):
        floats = {index: value for index, value in enumerate(node.inputs) if value and value.dtype in (FLOAT, HALF)}
        follows = moves_values(node) and operand(node).dtype == HALF
        kind = HALF if floats and node not in held and (follows or node.op_type in TOLERANT) else FLOAT
        for index, value in floats.items():
            wanted = FLOAT if index in ALWAYS_FLOAT.get(node.op_type, ()) else kind
            if value.dtype != wanted:
                if (value, wanted) not in converted:
                    build, fixed = Builder(node), constant(node, index)
                    cast = build.cast(value, wanted) if fixed is None else build.constant(fixed.astype(wanted.numpy()))
                    converted[value, wanted] = cast
                node.replace_input_with(index, converted[value, wanted])
        if kind == HALF and output(node).dtype == FLOAT:
            output(node).type = ir.TensorType(HALF)


def _fits(value: ir.Value) -> bool:
    """A computed value needs room for unseen data. A constant only has to fit."""
    fixed = ir.convenience.get_const_tensor(value) if value.dtype == FLOAT else None
    if fixed is None:
        return (peak := value.meta.get(PEAK, 0)) == 0 or QUIETEST <= peak <= LOUDEST
    peak = np.abs(fixed.numpy()).max(initial=0)
    return peak == 0 or np.finfo(np.float16).tiny <= peak <= np.finfo(np.float16).max


def _adds_a_bias(node: ir.Node) -> bool:
    product = operand(node).producer()
    return product is not None and is_projection(product) and constant(node, 1) is not None
