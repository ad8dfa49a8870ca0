"""All of `make gpu-check` that can run without a GPU. The kernels are emulated, and nothing is timed."""

import os
import subprocess
import sys

import pytest
import torch

from benchmarks.deform_gpu import __main__ as gpu_check
from benchmarks.deform_gpu import contenders, table, timing

from . import emulation
from .cuda_kernel import PRECISIONS, ROOT, Kernel, Variant
from .sweep import Case, check

CASE = Case("small", 16, 24, strides=(2, 1), pads=(2, 1, 2, 1), dilations=(2, 1), offset_groups=2, batch=2)


@pytest.fixture(scope="module")
def library():
    return emulation.build(*contenders.SOURCES)


@pytest.fixture
def kernel(library):
    return Kernel(library, "cpu")


@pytest.fixture
def untimed(monkeypatch):
    monkeypatch.setattr(timing, "time_in_graph", lambda run: (1.0, run()))
    monkeypatch.setattr(timing, "time_eagerly", lambda run: 1.0)


@pytest.mark.parametrize("dtype", PRECISIONS, ids=str)
def test_the_baseline_computes_the_operator(kernel, dtype):
    check(lambda *_: contenders.im2col_cublas(kernel, CASE, dtype)().float().numpy(), CASE, PRECISIONS[dtype])


def test_the_peers_are_given_the_same_layer(kernel):
    torchvision = contenders.torchvision(kernel, CASE, torch.float32)
    assert torchvision
    check(lambda *_: torchvision().numpy(), CASE)
    assert contenders.dense(kernel, CASE, torch.float32)().shape == (CASE.batch, CASE.out_channels, *CASE.out_size)


def test_the_table_needs_no_torchvision(kernel, untimed, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torchvision.ops", None)
    table.print_table(kernel, (CASE,))
    header, rule, fp16, fp32 = capsys.readouterr().out.splitlines()
    assert header.count("|") == rule.count("|") == fp16.count("|")
    assert fp16.startswith("| small | fp16 |") and fp32.startswith("| small | fp32 |")
    assert "not installed" in fp16


def test_a_wrong_answer_gets_no_time(kernel, monkeypatch):
    monkeypatch.setattr(timing, "time_in_graph", lambda run: (1.0, run() + 0.1))
    with pytest.raises(AssertionError, match="small: error"):
        table.measure(kernel, CASE, torch.float16)


def test_a_failed_sanitizer_fails_the_check(library):
    with pytest.raises(SystemExit, match="Failed: false"):
        gpu_check.sweep(library, "cpu", "false")


def test_it_starts_without_alight_and_says_that_there_is_no_gpu():
    program = (
        "import runpy, sys; sys.modules['alight'] = None; runpy.run_module('benchmarks.deform_gpu', None, '__main__')"
    )
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("This check needs a GPU, and PyTorch sees none.\n")


@pytest.mark.slow
@pytest.mark.parametrize("case", table.SHAPES, ids=str)
@pytest.mark.parametrize("dtype", PRECISIONS, ids=str)
def test_the_timed_shapes_pass_their_checks(kernel, case, dtype):
    for run in (contenders.fused(kernel, case, Variant(dtype, dtype)), contenders.im2col_cublas(kernel, case, dtype)):
        check(lambda *_, run=run: run().float().numpy(), case, PRECISIONS[dtype])
