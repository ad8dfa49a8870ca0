"""Every operator that the writers know, against PyTorch, on each target's engine and in each precision."""

import pytest

from .branches import branch
from .corpus import CORPUS
from .harness import Written, check_every_precision, operators
from .operator_cases import CHANNELS_LAST, REARRANGING, STEPS


@pytest.mark.parametrize("name", CHANNELS_LAST | REARRANGING)
def test_operator(name):
    check_every_precision(*branch(name))


@pytest.mark.parametrize("name", STEPS)
def test_step(name):
    model, inputs, expected = branch(name)
    Written(model).check(inputs, expected)


@pytest.mark.parametrize("name", ["pixels", "rearranged_pixels"])
def test_bytes_as_input(name):
    check_every_precision(*CORPUS[name]())


@pytest.mark.parametrize("name", CHANNELS_LAST)
def test_only_the_input_and_the_output_are_transposed(name):
    assert operators(Written(branch(name)[0], targets=["mobile"]).content("mobile"))["TRANSPOSE"] <= 2
