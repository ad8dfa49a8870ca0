"""Small ONNX graphs, built directly: that is far quicker than capturing them from PyTorch."""

import numpy as np
import onnx_ir as ir
from alight.export.capture import OPSET
from alight.graph import Builder, serialise, shape, tidy
from alight.runtime.backends.onnxruntime import open_session


class Sketch:
    """Call it as a `Builder`. Every value knows its shape at once, and weights are drawn from `seed`."""

    def __init__(self, seed=0):
        self.random, self.inputs = np.random.default_rng(seed), {}
        self._end = ir.node("Identity", [None], name="layer")
        self._graph = ir.Graph([], [], nodes=[self._end], opset_imports={"": OPSET}, name="main")
        self._build, self._model = Builder(self._end), ir.Model(self._graph, ir_version=10)

    def __call__(self, operator, *inputs, **attributes):
        value = self._build(operator, *inputs, **attributes)
        self._graph.remove(self._end)
        ir.passes.common.ShapeInferencePass(check_type=False, strict_mode=False)(self._model)
        self._graph.append(self._end)
        return value

    def one(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pair(self, low, high):
        return [self.one(low, high), self.one(low, high)]

    def normal(self, *sizes):
        return self.random.normal(size=sizes).astype(np.float32)

    def input(self, name, array):
        self.inputs[name] = array
        self._graph.inputs.append(ir.val(name, ir.DataType.from_numpy(array.dtype), array.shape))
        return self._graph.inputs[-1]

    def parameters(self, x, channels, kernel=1, group=1):
        weight = self.normal(channels, shape(x)[1] // group, kernel, kernel)
        return weight / np.float32(weight[0].size ** 0.5), self.normal(channels) / 4

    def conv(self, x, channels, kernel=1, group=1, parameters=None, **attributes):
        parameters = parameters or self.parameters(x, channels, kernel, group)
        return self("Conv", x, *parameters, **{"group": group, "pads": [kernel // 2] * 4} | attributes)

    def finish(self, *results):
        """The model, with an Identity for each output as `capture` has."""
        for index, result in enumerate(results):
            self._graph.outputs.append(self("Identity", result))
            self._graph.outputs[-1].name = f"output_{index}"
        self._graph.remove(self._end)
        return tidy(self._model)


def evaluate(model, inputs):
    return open_session(serialise(model), 1)(inputs)
