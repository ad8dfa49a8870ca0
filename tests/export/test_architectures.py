"""Whole torchvision networks, with random weights, through every writer."""

import pytest
import torch
import torchvision
from alight.runtime import samples
from torch import nn

from .harness import TOLERANCES, assert_close, captured, noise, operators, written_in

pytestmark = pytest.mark.slow
# Rounding errors add up over some fifty layers, and nothing has trained these weights to bear them.
DEEP_TOLERANCES = TOLERANCES | {"fp16": 5e-3, "int8": 0.15}


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "squeezenet1_1"])
def test_architecture(name):
    torch.manual_seed(0)
    module, image = torchvision.models.get_model(name, num_classes=10), noise(2, 3, 70, 64)
    for norm in (item for item in module.modules() if isinstance(item, nn.BatchNorm2d)):
        norm.momentum = 1  # with their initial statistics, the image would fade before it reached the output
    module(torch.tensor(noise(16, 3, 70, 64, seed=1)))
    model, inputs, expected = captured(module, image)
    for precision, tolerance in DEEP_TOLERANCES.items():
        written = written_in(precision, model, inputs)
        for variant in written.variants:
            # Only a Jetson computes in half precision, and it is held to what a bundle allows that.
            limit = samples.TOLERANCES["fp16"] if (variant, precision) == ("jetson", "fp16") else tolerance
            assert_close(written.open(variant)(inputs), expected, limit, f"{variant} {precision}")
        assert operators(written.content("mobile"))["TRANSPOSE"] == 1
        assert not written.open("mobile").unaccelerated()
