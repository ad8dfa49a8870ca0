"""The flatbuffer: tensors, constants, operators with their versions, and one named signature."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated

from ...runtime.quantization import Quantization
from .builtins import Tensor, version

schema: Any = schema_py_generated

ALIGNMENT = 16  # XNNPACK reads constants where they lie


class _AlignedBuffer(schema.BufferT):
    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(ALIGNMENT, self.data.size)
        return super().Pack(builder)


class File:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(name="main", tensors=[], operators=[])
        self._buffers = [schema.BufferT()]
        self._versions: dict[str, int] = {}

    def tensor(self, name: str, shape: Sequence[int], dtype: Any, grid: Quantization | None = None) -> Tensor:
        tensor = Tensor(len(self._graph.tensors), tuple(shape), np.dtype(dtype), grid)
        kind = getattr(schema.TensorType, tensor.dtype.name.upper())
        self._graph.tensors.append(schema.TensorT(shape=list(shape), type=kind, name=name, hasRank=True))
        if grid:
            self.quantise(tensor, [grid.scale], grid.zero_point)
        return tensor

    def constant(self, array: np.ndarray, grid: Quantization | None = None) -> Tensor:
        tensor = self.tensor(f"constant:{len(self._buffers)}", array.shape, array.dtype, grid)
        self._graph.tensors[-1].buffer = len(self._buffers)
        self._buffers.append(_AlignedBuffer(data=np.frombuffer(array.tobytes(), np.uint8)))
        return tensor

    def integers(self, values: Any) -> Tensor:
        return self.constant(np.array(values, np.int32))

    def quantise(self, tensor: Tensor, scales: Any, zero_point: int = 0, axis: int = 0) -> Tensor:
        self._graph.tensors[tensor.index].quantization = schema.QuantizationParametersT(
            scale=np.array(scales, np.float32),
            zeroPoint=np.full(len(scales), zero_point, np.int64),
            quantizedDimension=axis,
        )
        return tensor

    def operator(self, name: str, inputs: list[Tensor], result: Tensor, options: Any = None) -> Tensor:
        self._versions[name] = max(version(name, inputs, result, options), self._versions.get(name, 1))
        self._graph.operators.append(
            schema.OperatorT(
                opcodeIndex=list(self._versions).index(name),
                inputs=[tensor.index for tensor in inputs],
                outputs=[result.index],
                builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__[:-1]) if options else 0,
                builtinOptions=options,
            )
        )
        return result

    def pack(self, inputs: dict[str, Tensor], outputs: dict[str, Tensor]) -> bytes:
        self._graph.inputs, self._graph.outputs = ([t.index for t in side.values()] for side in (inputs, outputs))
        named = [[schema.TensorMapT(name, t.index) for name, t in side.items()] for side in (inputs, outputs)]
        codes = [(getattr(schema.BuiltinOperator, name), needed) for name, needed in self._versions.items()]
        model = schema.ModelT(
            version=3,
            description="Alight",
            operatorCodes=[schema.OperatorCodeT(min(code, 127), None, needed, code) for code, needed in codes],
            subgraphs=[self._graph],
            buffers=self._buffers,
            signatureDefs=[schema.SignatureDefT(*named, signatureKey="serving_default")],
        )
        builder = flatbuffers.Builder(sum(buffer.data.size for buffer in self._buffers[1:]) + 2**20)
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
