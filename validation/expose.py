"""Copies of a bundle's files in which inner tensors are outputs too."""

from collections.abc import Callable
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated

from ..runtime.backends import Arrays

schema: Any = schema_py_generated

# The new file, and how to turn its outputs into real values.
Exposed = tuple[bytes, Callable[[Arrays], Arrays]]


def expose_onnx(content: bytes, wanted: set[str]) -> Exposed:
    model = onnx.load_from_string(content)
    made = {name for node in model.graph.node for name in node.output} - {item.name for item in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(made & wanted))
    return model.SerializeToString(), dict


def expose_tflite(content: bytes, wanted: set[str]) -> Exposed:
    model, grids = schema.ModelT.InitFromPackedBuf(content, 0), {}
    graph = model.subgraphs[0]
    for index in sorted({int(index) for operator in graph.operators for index in operator.outputs} - {*graph.outputs}):
        tensor = graph.tensors[index]
        if (name := tensor.name.decode()) in wanted:
            graph.outputs = [*graph.outputs, index]
            model.signatureDefs[0].outputs.append(schema.TensorMapT(name, index))
            if tensor.quantization:
                grids[name] = tensor.quantization.scale[0], int(tensor.quantization.zeroPoint[0])

    def to_real(arrays: Arrays) -> Arrays:
        return arrays | {
            name: (arrays[name].astype(np.float32) - zero) * scale for name, (scale, zero) in grids.items()
        }

    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), to_real
