"""The CPU kernel's answers, through its binding, on every instruction set that this machine has."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from alight.runtime.deform import DeformConv, instruction_sets
from alight.runtime.quantization import Quantization
from numpy.testing import assert_array_equal

from .cpu_paths import CPU_CASES, PRECISIONS, binding, inputs, make_layer, nchw
from .reference import deform_conv
from .sweep import TOLERANCES, Case, check

BUSY = Case("busy", 40, 24, size=(23, 19), offset_groups=2, batch=3)


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return request.param


@pytest.fixture(params=instruction_sets())
def instruction_set(request):
    return request.param


def test_sweep(precision, instruction_set):
    for case in CPU_CASES:
        check(binding(precision, instruction_set=instruction_set, threads=2), case, precision)


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="reads the processor's features from Linux")
def test_instruction_sets_are_those_of_the_processor():
    features = set(Path("/proc/cpuinfo").read_text().split())
    avx512 = {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
    needs = {
        "avx512-vnni": {*avx512, "avx512_vnni"},
        "avx512": avx512,
        "avx2": {"avx2", "fma"},
        "neon-dot": {"asimddp"},
        "neon": {"asimd"},
        "portable": set(),
    }
    assert instruction_sets() == [name for name, needed in needs.items() if needed <= features]


@pytest.mark.parametrize("gain", [1e-6, 1, 1e6])
def test_masks_may_have_any_sign_and_size(precision, instruction_set, gain):
    case = Case("masks", 24, 16, bias=False)
    tensors = case.tensors()
    tensors = tensors._replace(mask=(tensors.mask - 0.5) * np.float32(gain))
    expected = deform_conv(*tensors, **case.attributes)
    actual = binding(precision, instruction_set=instruction_set)(case, tensors)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCES[precision] * abs(expected).max())


def test_zero_masks_leave_the_bias(precision, instruction_set):
    tensors = BUSY.tensors()
    tensors.mask[:] = 0
    output = make_layer(BUSY, tensors, precision, instruction_set=instruction_set)(*inputs(tensors))
    assert_array_equal(output, np.broadcast_to(tensors.bias, output.shape))


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_non_finite_mask_spoils_its_own_pixel_alone(precision, instruction_set, poison):
    path, tensors = binding(precision, instruction_set=instruction_set), BUSY.tensors()
    expected = path(BUSY, tensors)
    tensors.mask[1, 4, 5, 6] = poison
    actual = path(BUSY, tensors)
    assert not np.isfinite(actual[1, :, 5, 6]).any()
    actual[1, :, 5, 6] = expected[1, :, 5, 6]
    assert_array_equal(actual, expected)


@pytest.mark.parametrize(("value", "sign"), list(itertools.product([-1.0, 1.0], repeat=2)))
def test_int8_sums_do_not_saturate(instruction_set, value, sign):
    x, offset = np.full((1, 3, 3, 512), value), np.zeros((1, 1, 1, 18))
    quantization = Quantization.from_range(value, value)
    layer = DeformConv(np.full((5, 512, 3, 3), sign), quantization=quantization, instruction_set=instruction_set)
    np.testing.assert_allclose(layer(x, offset), value * sign * x.size, rtol=TOLERANCES["int8"])


def test_int8_clips_its_input_to_the_calibrated_range(instruction_set):
    x = np.array([-np.inf, -1e30, -2, 0.5, 4, 1e30, np.inf]).reshape(1, 1, -1, 1)
    quantization = Quantization.from_range(-1, 3)
    layer = DeformConv(np.ones((1, 1, 1, 1)), quantization=quantization, instruction_set=instruction_set)
    np.testing.assert_allclose(layer(x, np.zeros((1, 1, 7, 2))), x.clip(-1, 3), atol=quantization.scale)


@pytest.mark.parametrize("threads", [2, 3, 7, 1000])
def test_threads_do_not_change_a_bit(precision, threads):
    expected = binding(precision)(BUSY, BUSY.tensors())
    assert_array_equal(binding(precision, threads=threads)(BUSY, BUSY.tensors()), expected)


def test_a_batch_equals_its_images_one_by_one(precision, instruction_set):
    tensors = BUSY.tensors()
    layer = make_layer(BUSY, tensors, precision, instruction_set=instruction_set, threads=2)
    singles = [layer(*(array[[image]] for array in inputs(tensors))) for image in range(BUSY.batch)]
    assert_array_equal(layer(*inputs(tensors)), np.concatenate(singles))


def test_an_empty_batch_gives_an_empty_output(precision):
    tensors = BUSY.tensors()
    output = make_layer(BUSY, tensors, precision)(*(array[:0] for array in inputs(tensors)))
    assert output.shape == (0, *BUSY.out_size, BUSY.out_channels)


def test_threads_share_a_layer_at_different_sizes(precision):
    tensors = BUSY.tensors()
    layer = make_layer(BUSY, tensors, precision, threads=3)
    crops = [[array[:, :side, :side] for array in inputs(tensors)] for side in (19, 2, 11, 7)]
    expected = [layer(*crop) for crop in crops]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda crop: layer(*crop), crops * 50))
    for output, wanted in zip(outputs, expected * 50, strict=True):
        assert_array_equal(output, wanted)


def test_an_earlier_call_leaves_no_trace(precision, instruction_set):
    case, path = Case("small", 5, 3), binding(precision, instruction_set=instruction_set)
    expected = path(case, case.tensors())
    tensors = BUSY.tensors()
    binding("fp32")(BUSY, tensors._replace(x=tensors.x * np.nan))
    assert_array_equal(path(case, case.tensors()), expected)


def test_the_layer_keeps_its_own_weights_and_takes_any_floats():
    tensors = BUSY.tensors()
    layer = make_layer(BUSY, tensors)
    expected = nchw(layer(*(array.copy() for array in inputs(tensors))))
    tensors.weight[:] = tensors.bias[:] = np.nan
    x, offset, mask = inputs(tensors)
    assert_array_equal(nchw(layer(x.astype(np.float64), offset.astype(np.float16), mask.astype(">f4"))), expected)


def test_a_forked_child_runs_the_layer_and_both_processes_exit():
    script = """
import os, sys
import numpy as np
from alight.runtime.deform import DeformConv

layer = DeformConv(np.ones((1, 1, 1, 1)), threads=3)
x, offset = np.ones((1, 20, 20, 1)), np.zeros((1, 20, 20, 2))
layer(x, offset)
child = os.fork()
print(layer(x, offset).sum() if child == 0 else os.waitpid(child, 0)[1])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=True)
    assert result.stdout.split() == ["400.0", "0"]
