"""Q/DQ pairs by TensorRT's rules: symmetric, on the inputs of weighted layers and the residual branches of additions.

Outputs get none. TensorRT itself moves each pair back into the layer before, and fuses the addition and the activation.
"""

import numpy as np
import onnx_ir as ir

from ...calibration.encoding import Encoding
from ...graph import Builder, Layer, layers, operand, set_constant, shape, sole_consumer
from ...runtime.quantization import Quantization

FEWEST_CHANNELS = 5  # a layer that reads pixels gains nothing, and symmetric INT8 would drop their last bit


def insert_rounding(graph: ir.Graph, encoding: Encoding, held: set[ir.Node], streams: set[ir.Node]) -> None:
    """A linear layer that writes to one of the residual `streams` reads tokens too unlike for one scale."""
    rounded: dict[ir.Value, ir.Value] = {}
    weighted: set[ir.Node] = set()

    def round_input(node: ir.Node, index: int) -> None:
        if (value := operand(node, index)) not in rounded:
            rounded[value] = _pair(Builder(node), value, _symmetric(encoding.grids[str(value.name)]))
        node.replace_input_with(index, rounded[value])

    for layer in (layer for layer in layers(graph) if layer.node not in held):
        node = layer.node
        projects = layer.name in encoding.projections and streams.isdisjoint(layer.output.consumers())
        if projects or (layer.name in encoding.weights and _reads_features(layer)):
            round_input(node, 0)
            _round_weights(layer, encoding)
            weighted.add(node)
        elif layer.name in encoding.int8 and node.op_type == "Add":
            own = [i for i in (0, 1) if operand(node, i).producer() in weighted and sole_consumer(operand(node, i))]
            for index in {0, 1}.difference(own[:1]):
                round_input(node, index)


def _reads_features(layer: Layer) -> bool:
    return shape(operand(layer.node))[1] >= FEWEST_CHANNELS


def _round_weights(layer: Layer, encoding: Encoding) -> None:
    """TensorRT 10.3 wants float weights before the pair, and a float bias."""
    node, build = layer.node, Builder(layer.node)
    if found := encoding.weights.get(layer.name):
        set_constant(node, 2, (found.bias * found.bias_scales).astype(np.float32))
    values, scales = (found or encoding.projections[layer.name])[:2]
    axis, coarser = 0 if found else 1, _in_half(scales)
    along = [-1 if index == axis else 1 for index in range(values.ndim)]
    weights = np.rint(values * (scales / coarser).reshape(along)) * coarser.reshape(along)
    node.replace_input_with(1, _pair(build, build.constant(weights.astype(np.float32)), coarser, axis=axis))


def _pair(build: Builder, value: ir.Value, scales: np.ndarray, **axis: int) -> ir.Value:
    grid = build.constant(scales), build.constant(np.zeros(scales.shape, np.int8))
    stored = build("QuantizeLinear", value, *grid, **axis)
    real = build("DequantizeLinear", stored, *grid, **axis)
    stored.type, stored.shape, real.type, real.shape = (
        ir.TensorType(ir.DataType.INT8),
        value.shape,
        value.type,
        value.shape,
    )
    return real


def _symmetric(grid: Quantization) -> np.ndarray:
    return _in_half(np.array(grid.scale * max(128 + grid.zero_point, 127 - grid.zero_point) / 127))


def _in_half(scales: np.ndarray) -> np.ndarray:
    """The next that half precision holds, so that none becomes zero or clips."""
    near = scales.astype(np.float16)
    return np.where(near < scales, np.nextafter(near, np.float16(np.inf)), near).astype(np.float32)
