"""The reference against torchvision, and the sweep's power to catch a wrong implementation."""

import numpy as np
import pytest
import torch
from torchvision.ops import deform_conv2d

from .reference import deform_conv
from .sweep import CASES, HOSTILE_CASES, TOLERANCES, Case, check


def torchvision_output(case, tensors):
    x, weight, offset, bias, mask = (None if array is None else torch.from_numpy(array).double() for array in tensors)
    top, left, bottom, right = case.pads
    padded = torch.nn.functional.pad(x, (left, right, top, bottom))  # torchvision's own padding is symmetric
    return deform_conv2d(padded, offset, weight, bias, case.strides, (0, 0), case.dilations, mask).numpy()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_reference_matches_torchvision(case):
    tensors = case.tensors()
    actual = deform_conv(*tensors, **case.attributes)
    np.testing.assert_allclose(actual, torchvision_output(case, tensors), rtol=0, atol=1e-12)


@pytest.mark.parametrize("case", HOSTILE_CASES, ids=str)
def test_hostile_offsets_act_as_offsets_outside_the_image(case):
    tensors = case.tensors()
    tame = tensors._replace(offset=np.where(abs(tensors.offset) < 1000, tensors.offset, np.float32(1000)))
    actual = deform_conv(*tensors, **case.attributes)
    np.testing.assert_allclose(actual, torchvision_output(case, tame), rtol=0, atol=1e-12)


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(
    "mistake",
    [
        lambda tensors: tensors._replace(mask=None),
        lambda tensors: tensors._replace(bias=None),
        lambda tensors: tensors._replace(bias=tensors.bias * np.nan),
        lambda tensors: tensors._replace(offset=np.round(tensors.offset)),
    ],
    ids=["ignores-mask", "ignores-bias", "gives-nan", "takes-nearest-pixel"],
)
def test_sweep_catches_a_wrong_path(mistake, precision):
    with pytest.raises(AssertionError, match="is above"):
        check(lambda case, tensors: deform_conv(*mistake(tensors), **case.attributes), Case("plain"), precision)
