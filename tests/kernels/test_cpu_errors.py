"""Inconsistent shapes and attributes are refused with their cause."""

import numpy as np
import pytest
from alight.runtime.deform import DeformConv
from alight.runtime.quantization import Quantization

WEIGHT = np.ones((6, 4, 3, 3))
INPUTS = {"x": np.ones((1, 5, 5, 4)), "offset": np.ones((1, 3, 3, 18)), "mask": np.ones((1, 3, 3, 9))}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"weight": np.ones((6, 4, 3))}, "weight must have shape"),
        ({"weight": WEIGHT.astype(int)}, "weight must hold floating-point numbers"),
        ({"weight": np.ones((0, 4, 3, 3))}, "channel counts must be positive"),
        ({"weight": np.ones((6, 4, 0, 3))}, "kernel size must be positive"),
        ({"bias": np.ones(5)}, r"bias must have shape \(6\)"),
        ({"strides": (1, 0)}, "strides must be positive"),
        ({"strides": 1}, "strides must be 2 integers"),
        ({"strides": (1.5, 1)}, "strides: 1.5 is not a 32-bit integer"),
        ({"strides": (2**32 + 1, 1)}, "is not a 32-bit integer"),
        ({"dilations": (-1, 1)}, "dilations must be positive"),
        ({"pads": (1, 1)}, "pads must be 4 integers"),
        ({"pads": (0, 0, -1, 0)}, "pads must not be negative"),
        ({"groups": 0}, "groups must be positive"),
        ({"groups": 4}, "groups must divide the output channels"),
        ({"groups": 2**30}, "is not a 32-bit integer"),
        ({"offset_groups": 0}, "offset groups must be positive"),
        ({"offset_groups": 3}, "offset groups must divide the input channels"),
        ({"threads": 0}, "threads must be positive"),
        ({"instruction_set": "mmx"}, "does not run that instruction set"),
        *(({"quantization": Quantization(scale)}, "scale must be positive") for scale in (0, -1, np.nan, 1e-60, 1e60)),
        ({"quantization": Quantization(1, 128)}, "zero point must be from -128 to 127"),
        ({"weight": WEIGHT * np.inf, "quantization": Quantization(1)}, "INT8 needs finite weights"),
    ],
)
def test_a_bad_layer_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        DeformConv(**{"weight": WEIGHT, **arguments})


@pytest.mark.parametrize(
    ("attributes", "inputs", "cause"),
    [
        ({}, {"x": np.ones((5, 5, 4))}, r"x must have shape \(batch, height, width, 4\)"),
        ({}, {"x": np.ones((1, 4, 5, 5))}, r"x must have shape .*, not \(1, 4, 5, 5\)"),
        ({}, {"x": np.ones((1, 5, 5, 4), np.uint8)}, "x must hold floating-point numbers"),
        ({}, {"x": np.ones((1, 0, 5, 4))}, "height and width must be positive"),
        ({}, {"x": np.ones((1, 5, 2, 4))}, "kernel is larger than the padded input"),
        ({}, {"x": np.ones((2, 5, 5, 4))}, r"offset must have shape \(2, 3, 3, 18\)"),
        ({}, {"offset": None}, "offset must hold floating-point numbers"),
        ({}, {"mask": np.ones((1, 3, 3, 18))}, r"mask must have shape \(1, 3, 3, 9\)"),
        ({"offset_groups": 2}, {}, r"offset must have shape \(1, 3, 3, 36\)"),
        ({"dilations": (2**31 - 1, 1)}, {}, "kernel is larger than the padded input"),
        ({"pads": (2**31 - 1,) * 4}, {}, r"must be at most 2\^24"),
        ({"pads": (2**20,) * 4}, {}, r"fewer than 2\^31 elements"),
    ],
)
def test_a_bad_call_is_refused(attributes, inputs, cause):
    layer = DeformConv(WEIGHT, **attributes)
    with pytest.raises(ValueError, match=cause):
        layer(**{**INPUTS, **inputs})


@pytest.mark.parametrize(("low", "high"), [(1, 0), (np.nan, 1), (0, np.inf)])
def test_a_bad_range_is_refused(low, high):
    with pytest.raises(ValueError, match="finite and in order"):
        Quantization.from_range(low, high)
