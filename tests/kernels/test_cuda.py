"""The real CUDA source, run through the CPU emulation."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from . import emulation
from .cuda_kernel import ALL_NCHW, ROOT, SOURCE, Kernel, Operands, Variant
from .cuda_sweep import ALL_CASES, VECTOR_CASES, variants
from .reference import deform_conv
from .sweep import TOLERANCES, Case, check

PLAIN = Case("plain")
BARRIER_LINES = [
    number
    for number, line in enumerate(SOURCE.with_name("fused_kernel.cuh").read_text().splitlines(), start=1)
    if "__syncthreads()" in line
]


@pytest.fixture(scope="module")
def kernel():
    return Kernel(emulation.build(SOURCE), "cpu")


def sweep_in_subprocess(library, environment, *names):
    command = [sys.executable, "-m", "tests.kernels.cuda_sweep", library, "cpu", *names]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("case", ALL_CASES, ids=str)
@pytest.mark.parametrize("variant", [Variant(), Variant(torch.float32, layouts=ALL_NCHW)], ids=["fp16", "fp32"])
def test_sweep(kernel, variant, case):
    check(kernel.path(variant), case, variant.precision)


@pytest.mark.parametrize("case", VECTOR_CASES, ids=str)
def test_every_tile_and_layout(kernel, case):
    for variant in variants(kernel):
        check(kernel.path(variant), case, variant.precision)


def test_fp16_keeps_fp32_offsets_whole(kernel):
    case = Case("distant", size=(3, 400))
    tensors = case.tensors()
    tensors.offset[:, 1::2] += 256.1
    rounded = tensors._replace(offset=tensors.offset.astype(np.float16))
    expected = deform_conv(*tensors, **case.attributes)
    allowed = TOLERANCES["fp16"] * np.abs(expected).max()

    assert np.abs(kernel.path(Variant())(case, tensors) - expected).max() <= allowed
    assert np.abs(deform_conv(*rounded, **case.attributes) - expected).max() > 10 * allowed


@pytest.mark.parametrize("field", ["input", "weight"])
def test_tensors_need_not_be_aligned_for_vectors(kernel, field):
    def path(case, tensors):
        operands = Operands(case, tensors, Variant(), "cpu")
        aligned = operands.x if field == "input" else operands.weight
        shifted = torch.cat([aligned.new_zeros(1), aligned.permute(0, 2, 3, 1).flatten()])[1:]
        setattr(operands.call, field, shifted.data_ptr())
        kernel.launch(operands.call)
        return operands.result()

    check(path, PLAIN, "fp16")


def test_an_empty_batch_writes_nothing(kernel):
    operands = Operands(PLAIN, PLAIN.tensors(), Variant(), "cpu")
    operands.call.shape[0] = 0
    operands.call.input = None
    kernel.launch(operands.call)
    assert np.isnan(operands.result()).all()


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("shape", (0,) * 17, "channel counts must be positive"),
        ("shape", (2**31 - 1, 99, 99, 8, 8, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1), "batch is too large"),
        ("type", 2, "must be FP32 or FP16"),
        ("offset_type", 1, "offsets must be FP32 or of the input's type"),
        ("output_layout", 2, "layouts must be"),
        ("tile", -1, "no such tile"),
        ("tile", 99, "no such tile"),
        ("offset", None, "must not be null"),
    ],
)
def test_a_bad_call_is_refused(kernel, field, value, message):
    operands = Operands(PLAIN, PLAIN.tensors(), Variant(torch.float32), "cpu")
    setattr(operands.call, field, value)
    with pytest.raises(RuntimeError, match=message):
        kernel.launch(operands.call)


@pytest.mark.slow
def test_whole_sweep_under_sanitizers():
    library = emulation.build(SOURCE, flags=emulation.SANITIZERS)
    done = sweep_in_subprocess(library, emulation.sanitizer_environment())
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("line", BARRIER_LINES)
def test_the_emulation_notices_a_missing_barrier(line):
    environment = os.environ | {"ALIGHT_EMULATION_SKIP_BARRIER": str(line)}
    done = sweep_in_subprocess(emulation.build(SOURCE), environment, "vectors-over-tiles")
    assert "AssertionError: vectors-over-tiles: error" in done.stderr
