"""Whole torchvision networks, with random weights, through every writer."""

import pytest
import torch
import torchvision
from alight.runtime import samples
from torch import nn

from .harness import TOLERANCES, Written, assert_close, captured, highest_rank, noise, operators, written_in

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


@pytest.mark.parametrize("name", ["shufflenet_v2_x0_5", "swin_t", "convnext_tiny", "lraspp_mobilenet_v3_large"])
def test_a_phones_file_keeps_to_four_dimensions(name):
    torch.manual_seed(0)
    options = {"weights_backbone": None} if name.startswith("lraspp") else {}
    module = torchvision.models.get_model(name, num_classes=10, **options)
    for norm in (item for item in module.modules() if isinstance(item, nn.BatchNorm2d)):
        norm.momentum = 1
    module(torch.tensor(noise(8, 3, 64, 64, seed=1)))
    model, inputs, expected = captured(module, noise(1, 3, 64, 64))
    written = Written(model, targets=["mobile"])
    assert_close(written.open("mobile")(inputs), expected, samples.TOLERANCES["fp32"])
    assert highest_rank(written.content("mobile")) == 4
