"""What cannot be written is an error that names the operator and its layer, and never a wrong file."""

import pytest
import torch
import torch.nn.functional as F
from alight.runtime.errors import AlightError
from torch import nn

from .harness import Written, captured, noise
from .operator_cases import SHAPE, Apply


def in_a_layer(function):
    return captured(nn.Sequential(nn.ReLU(), nn.Sequential(Apply(function))), noise(*SHAPE))


@pytest.mark.parametrize(
    ("target", "function", "operator", "cause"),
    [
        ("mobile", lambda x: x.cumsum(1), "CumSum", "no builtin"),
        ("mobile", lambda x: F.max_pool2d(x, 2, dilation=2), "MaxPool", "dilation"),
        ("mobile", lambda x: F.conv2d(x, x[..., :3, :3]), "Conv", "fixed float32 weights"),
        ("mobile", lambda x: x.long().abs(), "Abs", "int64"),
        ("mobile", lambda x: x.scatter(1, torch.eye(9, 8).long().expand(2, 1, 9, 8), -x[:, :1]), "ScatterElements", ""),
        ("jetson", lambda x: x.byte() + x.flip(1).byte(), "Add", "uint8"),
    ],
)
def test_an_operator_that_a_target_lacks(target, function, operator, cause):
    model, inputs, expected = in_a_layer(function)
    with pytest.raises(AlightError, match=rf"{target} .* operator {operator} in the layer '1\.0.*{cause}"):
        Written(model, targets=[target])
    Written(model, targets=["cpu"]).check(inputs, expected)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: F.avg_pool2d(x, 2, divisor_override=3), r"avg_pool in the layer '1\.0.*divisor_override"),
        (lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, [x]), r"cond in the layer '1\.0"),
        (lambda x: x.nonzero(), r"depends on the data"),
        (lambda x: x if x.sum() > 0 else -x, r"PyTorch cannot export Sequential"),
    ],
)
def test_a_model_that_no_target_takes(function, message):
    with pytest.raises(AlightError, match=message):
        in_a_layer(function)
