"""Writes a graph for ONNX Runtime: Q/DQ with uint8 activations, which is the form that it runs fast on x86."""

import numpy as np
import onnx_ir as ir

from ..calibration.eligible import data_inputs
from ..calibration.encoding import Encoding
from ..graph import Builder, Layer, layers, moves_values, operand, output, replaced, serialise, tidy, weight
from ..graph.editing import supersede
from ..runtime.quantization import Quantization
from .resizing import filters_as_products

WITH_WEIGHTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def write_onnx(model: ir.Model, encoding: Encoding) -> bytes:
    model = replaced(model, filters_as_products) if encoding.int8 else model.clone()
    quantiser = _Quantiser(encoding)
    for layer in layers(model.graph):
        node = layer.node
        if layer.name in encoding.int8:
            quantiser.compute_in_int8(layer)
        elif layer.name in encoding.projections:
            quantiser.project_in_int8(node)
        elif moves_values(node) and operand(node) in quantiser.produced:
            quantiser.move_bytes(node)
        elif node.op_type in WITH_WEIGHTS and weight(node) is not None and encoding.halves(weight(node)):
            node.replace_input_with(1, Builder(node)("Cast", weight(node).astype(np.float16), to=ir.DataType.FLOAT))
    return serialise(tidy(model, infer_shapes=False))


class _Quantiser:
    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.produced: dict[ir.Value, tuple[ir.Value, Quantization]] = {}  # the bytes behind each dequantised value
        self._rows: dict[ir.Value, tuple[ir.Value, ir.Value]] = {}
        self._rounded: dict[ir.Value, ir.Value] = {}

    def compute_in_int8(self, layer: Layer) -> None:
        node, build = layer.node, Builder(layer.node)
        for index, value in enumerate(data_inputs(node)):
            node.replace_input_with(index, self._round(build, value))
        if found := self.encoding.weights.get(layer.name):
            zeros = np.zeros(len(found.scales), np.int8)
            node.resize_inputs(3)
            node.replace_input_with(1, build("DequantizeLinear", found.values, found.scales, zeros, axis=0))
            node.replace_input_with(2, build("DequantizeLinear", found.bias, found.bias_scales, axis=0))
        grid, uses = self.encoding.grids[str(layer.output.name)], list(layer.output.uses())
        after = Builder(node, after=True)  # the grid clips as the activation did
        self._publish(after, layer.output, uses, after("QuantizeLinear", output(node), *_unsigned(grid)), grid)

    def project_in_int8(self, node: ir.Node) -> None:
        """Each row is first divided by its own peak, so that a few loud tokens cost the others nothing."""
        build, x, matrix = Builder(node), operand(node), self.encoding.projections[str(node.name)]
        if x not in self._rows:
            peaks = build("Max", build("ReduceMax", build("Abs", x), [-1]), 1e-20)
            self._rows[x] = build("Mul", x, build("Reciprocal", peaks)), peaks
        rows, peaks = self._rows[x]
        stored, scale, zero = build.several("DynamicQuantizeLinear", 3, rows)
        sums = build("Cast", build("MatMulInteger", stored, matrix.values, zero), to=ir.DataType.FLOAT)
        supersede(output(node), build("Mul", build("Mul", sums, build("Mul", scale, matrix.scales)), peaks))

    def move_bytes(self, node: ir.Node) -> None:
        (stored, grid), result = self.produced[operand(node)], output(node)
        node.replace_input_with(0, stored)
        if node.op_type == "Pad":
            node.resize_inputs(max(len(node.inputs), 3))
            node.replace_input_with(2, Builder(node).constant(_unsigned(grid)[1]))
        self._publish(Builder(node, after=True), result, list(result.uses()), result, grid)
        result.type = ir.TensorType(ir.DataType.UINT8)

    def _publish(self, build: Builder, old: ir.Value, uses: list, stored: ir.Value, grid: Quantization) -> None:
        """Later layers read the dequantised bytes, under the name of the value that they stand for."""
        real = build("DequantizeLinear", stored, *_unsigned(grid))
        real.name, old.name, real.shape, real.type = old.name, f"{old.name}:raw", old.shape, old.type
        for user, index in uses:
            user.replace_input_with(index, real)
        self.produced[real] = stored, grid

    def _round(self, build: Builder, value: ir.Value) -> ir.Value:
        if value in self.produced:
            return value
        if value not in self._rounded:
            grid = _unsigned(self.encoding.grids[str(value.name)])
            self._rounded[value] = build("DequantizeLinear", build("QuantizeLinear", value, *grid), *grid)
        return self._rounded[value]


def _unsigned(grid: Quantization) -> tuple[np.float32, np.uint8]:
    return np.float32(grid.scale), np.uint8(grid.zero_point + 128)
