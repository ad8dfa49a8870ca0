"""Keeps track of the layout and precision in which each value is held, and converts only on demand.

So a Transpose costs nothing, and a chain of convolutions stays channels-last from end to end.
"""

from typing import Any

import numpy as np
import onnx_ir as ir

from ...calibration.encoding import Encoding
from ...graph import Layer, shape
from ...runtime.quantization import Quantization
from .builtins import Tensor
from .file import File
from .layouts import Layout, laid_out, plain, same_order


class Writer:
    def __init__(self, graph: ir.Graph, encoding: Encoding) -> None:
        self.file, self.encoding, self._graph = File(), encoding, graph
        self._inputs = {str(value.name): self._new(value, plain(value), None) for value in graph.inputs}
        self._held = {value: (plain(value), self._inputs[str(value.name)]) for value in graph.inputs}
        self._converted: dict[tuple[ir.Value, Layout, Quantization | None], Tensor] = {}

    def finish(self) -> bytes:
        outputs = {str(value.name): self.read(value, plain(value)) for value in self._graph.outputs}
        return self.file.pack(self._inputs, outputs)

    def hold(self, value: ir.Value, layout: Layout, tensor: Tensor) -> None:
        self._held[value] = layout, tensor

    def held(self, value: ir.Value) -> tuple[Layout, Tensor]:
        if value not in self._held:
            self.hold(value, plain(value), self.read(value, plain(value)))
        return self._held[value]

    def layout(self, *values: Any) -> Layout:
        """The layout to compute on these in: that of the largest."""
        rank = max(len(shape(value)) for value in values)
        known = [value for value in values if value in self._held and len(shape(value)) == rank]
        return self._held[max(known, key=lambda value: np.prod(shape(value)))][0] if known else tuple(range(rank))

    def grid(self, layer: Layer, value: ir.Value | None = None) -> Quantization | None:
        """How an INT8 layer quantises one of its values, by default its output. None for a float layer."""
        return self.encoding.grids[str((value or layer.output).name)] if layer.name in self.encoding.int8 else None

    def kept_grid(self, value: ir.Value) -> Quantization | None:
        """For an operator that only moves values: INT8 stays INT8."""
        tensor = self.held(value)[1]
        return tensor.grid if tensor.dtype == np.int8 else None

    def read(self, value: Any, layout: Layout, grid: Quantization | None = None) -> Tensor:
        """The value in this layout, whose further axes lead as in broadcasting; in INT8 on `grid`, or unquantised."""
        if value not in self._held:
            return self.file.constant(laid_out(_array(value), layout))
        if (key := (value, layout, grid)) not in self._converted:
            held, tensor = self._held[value]
            if held == layout:
                self._converted[key] = self._encode(value, tensor, grid)
            else:  # moving bytes is cheaper than moving floats
                first = grid or self.kept_grid(value)
                moved = self._rearrange(value, self.read(value, held, first), held, layout)
                self._converted[key] = self._encode(value, moved, grid)
        return self._converted[key]

    def parameter(self, array: np.ndarray) -> Tensor:
        if not self.encoding.halves(array):
            return self.file.constant(array)
        result = self.file.tensor("parameter", array.shape, np.float32)
        return self.file.operator("DEQUANTIZE", [self.file.constant(array.astype(np.float16))], result)

    def write(
        self,
        value: ir.Value,
        layout: Layout,
        name: str,
        inputs: list[Tensor],
        options: Any = None,
        grid: Quantization | None = None,
    ) -> None:
        """Compute `value` with one operator."""
        self.hold(value, layout, self.file.operator(name, inputs, self._new(value, layout, grid), options))

    def step(self, name: str, inputs: list[Tensor], sizes: Any, options: Any = None) -> Tensor:
        """An operator on the way to a value, with a result of its first input's type."""
        result = self.file.tensor(f"{name.lower()}:{inputs[0].index}", sizes, inputs[0].dtype, inputs[0].grid)
        return self.file.operator(name, inputs, result, options)

    def reshape(self, tensor: Tensor, sizes: Any) -> Tensor:
        if tuple(sizes) == tensor.shape:
            return tensor
        return self.step("RESHAPE", [tensor, self.file.integers(sizes)], sizes)

    def _new(self, value: ir.Value, layout: Layout, grid: Quantization | None) -> Tensor:
        assert value.dtype is not None
        sizes = [shape(value)[axis] for axis in layout]
        return self.file.tensor(str(value.name), sizes, np.int8 if grid else value.dtype.numpy(), grid)

    def _encode(self, value: ir.Value, tensor: Tensor, grid: Quantization | None) -> Tensor:
        if (tensor.grid == grid and tensor.dtype != np.uint8) or not (tensor.grid or grid):
            return tensor
        if grid and tensor.dtype == np.uint8:  # XNNPACK takes both steps, but not the slower one from uint8 to int8
            tensor = self._encode(value, tensor, None)
        dtype = np.dtype(np.int8 if grid else np.float32)
        result = self.file.tensor(f"{value.name}:{dtype}", tensor.shape, dtype, grid)
        return self.file.operator("QUANTIZE" if grid else "DEQUANTIZE", [tensor], result)

    def _rearrange(self, value: ir.Value, tensor: Tensor, held: Layout, layout: Layout) -> Tensor:
        added = len(layout) - len(held)
        held = (*range(added), *(axis + added for axis in held))
        logical = [1] * added + shape(value)
        sizes = [logical[axis] for axis in layout]
        if same_order(logical, held, layout):
            return self.reshape(tensor, sizes)
        inputs = [
            self.reshape(tensor, [logical[axis] for axis in held]),
            self.file.integers([*map(held.index, layout)]),
        ]
        return self.step("TRANSPOSE", inputs, sizes)


def _array(value: ir.Value) -> np.ndarray:
    tensor = ir.convenience.get_const_tensor(value)
    assert tensor is not None, f"{value.name} is read before it is written"
    return tensor.numpy()
