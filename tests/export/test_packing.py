"""Seeded INT8 convolutions with few channels give the same bytes packed as they do plain."""

import numpy as np
import pytest
import torch
from alight.export.tflite.operators import windows
from torch import nn

from .harness import Written, captured, noise, operators, planned
from .operator_cases import Apply


@pytest.mark.parametrize("seed", range(3))
def test_packing_changes_no_result(seed, monkeypatch):
    random, layers, image = np.random.default_rng(seed), [], noise(2, 16, 19, 32)
    torch.manual_seed(seed)
    for _ in range(12):
        inputs, outputs, width = (int(random.choice(x)) for x in ([1, 2, 3, 3, 8, 16], [1, 2, 8, 24], [16, 17, 30, 32]))
        kernel, stride, padding = (random.integers(*bounds, 2).tolist() for bounds in ((1, 8), (1, 5), (0, 4)))
        cut = Apply(lambda x, inputs=inputs, width=width: x[:, :inputs, :, :width])
        layers.append(
            nn.Sequential(cut, nn.Conv2d(inputs, outputs, kernel, stride, padding), nn.ReLU(), nn.Conv2d(outputs, 3, 1))
        )
    model, inputs, _ = captured(Apply(lambda x, *parts: [part(x) for part in parts], *layers), image)
    packed = Written(model, "int8", plan := planned(model, inputs), ["mobile"])
    monkeypatch.setattr(windows, "pixels_at_once", lambda _: 0)
    plain = Written(model, "int8", plan, ["mobile"])
    assert packed.content("mobile").count(b":packed") >= 3 and b":packed" not in plain.content("mobile")
    np.testing.assert_equal(packed.open("mobile")(inputs), plain.open("mobile")(inputs))


def test_a_last_convolution_that_only_adds_up_channels_becomes_depthwise():
    layer = nn.Conv2d(8, 2, (4, 1), padding=(1, 0))
    layer.weight.data *= torch.eye(2).repeat_interleave(4, 1)[..., None, None]
    model, inputs, expected = captured(layer, noise(1, 8, 9, 7))
    assert operators(Written(model).check(inputs, expected).content("mobile"))["DEPTHWISE_CONV_2D"] == 1
