"""Reads the weights of Google's .tflite files into the PyTorch networks, which declare their layers in file order."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import nn

Op = schema.BuiltinOperator
# The operators that hold weights, and the order that turns their first parameter's axes into PyTorch's.
AXES = {Op.CONV_2D: (0, 3, 1, 2), Op.DEPTHWISE_CONV_2D: (3, 0, 1, 2), Op.FULLY_CONNECTED: (0, 1), Op.PRELU: (2, 0, 1)}


def _parameters(data: bytes) -> Iterator[np.ndarray]:
    model: Any = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    stored_as = {}

    def read(index: int) -> np.ndarray:
        tensor = graph.tensors[stored_as.get(index, index)]
        dtype = {schema.TensorType.FLOAT16: np.float16, schema.TensorType.FLOAT32: np.float32}[tensor.type]
        return model.buffers[tensor.buffer].data.view(dtype).reshape(tensor.shape).astype(np.float32)

    for operator in graph.operators:
        entry = model.operatorCodes[operator.opcodeIndex]
        code = max(entry.builtinCode, entry.deprecatedBuiltinCode)
        if code == Op.DEQUANTIZE:
            stored_as[operator.outputs[0]] = operator.inputs[0]
        elif code in AXES:
            weight = read(operator.inputs[1]).transpose(AXES[code])
            yield weight.ravel() if code == Op.PRELU else weight
            yield from map(read, operator.inputs[2:])


def state_from_tflite(data: bytes, network: nn.Module) -> dict[str, torch.Tensor]:
    """Layers after the network's last are left out: Google's newer file ends in a head for metric 3-D landmarks."""
    return {name: torch.from_numpy(a.copy()) for name, a in zip(network.state_dict(), _parameters(data), strict=False)}
