"""Windows and reshapes with every setting drawn at once, against PyTorch's own functions."""

import math

import numpy as np
import onnx_ir as ir
import pytest
import torch
import torch.nn.functional as F
from alight.graph import shape

from ..graph.graphs import Sketch
from .harness import Written, check_every_precision, unmerged

CHANNELS, SEEDS = 6, 24


class Draw(Sketch):
    """A seeded layer between convolutions, so that it meets channels-last and INT8 tensors."""

    def __init__(self, seed):
        super().__init__(seed)
        self.array = self.normal(self.one(1, 2), CHANNELS, *self.pair(7, 15))
        self.tensor = torch.tensor(self.array)
        self.x = self._copy(self.input("x", self.array))

    def check(self, result, expected):
        result.shape = ir.Shape(expected.shape)  # as PyTorch's exporter knows it
        model = unmerged(self.finish(self._copy(self._copy(result))))
        check_every_precision(model, self.inputs, {"output_0": expected.numpy()}, subsets=1)

    def _copy(self, x):
        identity = np.eye(shape(x)[1], dtype=np.float32)
        return self("Conv", x, identity[..., None, None])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_convolution(seed):
    draw = Draw(seed)
    groups, pads = [1, 2, 3, 6][seed % 4], draw.pair(0, 3) + draw.pair(0, 3)
    weight = draw.normal(groups * draw.one(1, 3), CHANNELS // groups, *draw.pair(1, 4))
    bias, strides, dilations = draw.normal(len(weight)), draw.pair(1, 3), draw.pair(1, 2)
    padded = F.pad(draw.tensor, pads[1::2] + pads[::2])
    draw.check(
        draw("Conv", draw.x, weight, bias, strides=strides, pads=pads, dilations=dilations, group=groups),
        F.conv2d(padded, torch.tensor(weight), torch.tensor(bias), strides, 0, dilations, groups),
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_transposed_convolution(seed):
    draw = Draw(seed)
    groups, dilations = [1, 1, 3, 6][seed % 4], draw.pair(1, 2) if seed % 3 == 0 else [1, 1]
    weight = draw.normal(CHANNELS, draw.one(1, 3), *draw.pair(1, 5))
    bias, strides, pads = draw.normal(weight.shape[1] * groups), draw.pair(1, 3), draw.pair(0, 2)
    extra = [draw.one(0, stride - 1) for stride in strides]
    window = {"strides": strides, "pads": pads * 2, "dilations": dilations, "output_padding": extra}
    draw.check(
        draw("ConvTranspose", draw.x, weight, bias, group=groups, **window),
        F.conv_transpose2d(draw.tensor, *map(torch.tensor, (weight, bias)), strides, pads, extra, groups, dilations),
    )


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_pooling(seed):
    draw = Draw(seed)
    kernel, strides, ceil, counts = draw.pair(1, 5), draw.pair(1, 3), draw.one(0, 1), draw.one(0, 1)
    pads = [draw.one(0, size // 2) for size in kernel]
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2, "ceil_mode": ceil}
    if seed % 3:
        result = draw("AveragePool", draw.x, count_include_pad=counts, **window)
        draw.check(result, F.avg_pool2d(draw.tensor, kernel, strides, pads, bool(ceil), bool(counts)))
    else:
        result = draw("MaxPool", draw.x, **window)
        draw.check(result, F.max_pool2d(draw.tensor, kernel, strides, pads, ceil_mode=bool(ceil)))


@pytest.mark.parametrize("seed", [*range(SEEDS), 108, 117, 276])  # the last three are ties that engines round apart
def test_resize(seed):
    draw = Draw(seed)
    mode, corners, positions = [
        ("nearest", None, "asymmetric"),
        ("bilinear", False, "half_pixel"),
        ("bilinear", True, "align_corners"),
    ][seed % 3]
    size = draw.pair(1, 50)
    settings = {"mode": mode.removeprefix("bi"), "coordinate_transformation_mode": positions, "nearest_mode": "floor"}
    draw.check(
        draw("Resize", draw.x, None, None, [*draw.array.shape[:2], *size], **settings),
        F.interpolate(draw.tensor, size, mode=mode, align_corners=corners),
    )


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_reshapes_and_transposes(seed):
    draw = Draw(seed)
    x, array, random = draw.x, draw.array, draw.random
    for _ in range(3):
        sizes = list(array.shape)
        for _ in range(draw.one(1, 3)):
            axis = draw.one(0, len(sizes) - 1)
            if len(sizes) > 4 or draw.one(0, 1):
                sizes[max(axis - 1, 0) : axis + 1] = [math.prod(sizes[max(axis - 1, 0) : axis + 1])]
            else:
                part = math.gcd(sizes[axis], draw.one(1, 6))
                sizes[axis : axis + 1] = random.permutation([part, sizes[axis] // part]).tolist()
        order = random.permutation(len(sizes)).tolist()
        x = draw("Transpose", draw("Reshape", x, sizes), perm=order)
        array = array.reshape(sizes).transpose(order)
    Written(draw.finish(x), targets=["mobile"]).check(draw.inputs, {"output_0": array})
