"""Every operator case and deformable graph by name, for tests that go over all that the writers know."""

import functools

import numpy as np
import onnx_ir as ir
import torch

from ..graph.graphs import Sketch, evaluate
from ..kernels.reference import deform_conv
from ..kernels.sweep import CASES, HOSTILE_CASES
from .branches import branch
from .deform_cases import NETWORKS, network, single_layer
from .harness import captured, unmerged
from .operator_cases import CHANNELS_LAST, REARRANGING, STEPS, Apply


def deformable_layer(case):
    expected = deform_conv(*case.tensors(), **case.attributes).astype(np.float32)
    return *single_layer(case, case.tensors()), {"output_0": expected}


def deformable_network(build):
    model, inputs = network(build)
    return model, inputs, evaluate(model, inputs)


def on_pixels():
    """As the hand models begin: uint8 and channels last."""
    sketch = Sketch()
    x = sketch.input("pixels", sketch.random.integers(256, size=(1, 9, 8, 3), dtype=np.uint8))
    x = sketch("Transpose", sketch("Div", sketch("Cast", x, to=ir.DataType.FLOAT), 255.0), perm=[0, 3, 1, 2])
    model = sketch.finish(sketch("Flatten", sketch("ReduceMean", sketch.conv(sketch.conv(x, 8, 3), 4), [2, 3])))
    expected = evaluate(model, sketch.inputs)
    return unmerged(model), sketch.inputs, expected


def on_rearranged_pixels():
    """Bytes that are moved before they are cast, and bytes as an output."""
    module = Apply(lambda x: [x.permute(0, 3, 1, 2)[:, 1:].float() / 255, torch.cat([x, x.flip(3)], 2), x])
    return captured(module, np.random.default_rng(0).integers(256, size=(1, 9, 8, 3), dtype=np.uint8))


# Each gives a graph, its inputs and the reference's outputs.
CORPUS = {
    **{name: functools.partial(branch, name) for name in CHANNELS_LAST | REARRANGING | STEPS},
    **{f"deform_{case}": functools.partial(deformable_layer, case) for case in CASES + HOSTILE_CASES},
    **{f"deform_{build.__name__}": functools.partial(deformable_network, build) for build in NETWORKS},
    "pixels": on_pixels,
    "rearranged_pixels": functools.cache(on_rearranged_pixels),
}
