"""The written .tflite files under tflite-runtime 2.14 and NumPy 1, with XNNPACK and without it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ..environments import environment
from .corpus import CORPUS
from .harness import TOLERANCES, assert_close, written_in
from .operator_cases import STEPS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info >= (3, 12), reason="tflite-runtime has no wheel beyond Python 3.11"),
]
FILES = [(name, precision) for name in CORPUS for precision in (["fp32"] if name in STEPS else TOLERANCES)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tflite")
    for name, precision in FILES:
        model, inputs, _ = CORPUS[name]()
        content = written_in(precision, model, inputs, ["mobile"]).content("mobile")
        (folder / f"{name}-{precision}.tflite").write_bytes(content)
        np.savez(folder / f"{name}-{precision}.npz", **inputs)
    python = environment(tmp_path_factory.mktemp("environment"), "tflite-runtime==2.14.0", "numpy<2")
    done = subprocess.run([python, Path(__file__).with_name("run_tflite.py"), folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-2000:]
    return folder


@pytest.mark.parametrize(("name", "precision"), FILES)
def test_the_old_runtime_gives_the_references_answer(results, name, precision):
    assert not [file.read_text() for file in results.glob(f"{name}-{precision}.*.txt")]
    for kernels in ("xnnpack", "plain"):
        with np.load(results / f"{name}-{precision}.{kernels}.npz") as found:
            assert_close(dict(found), CORPUS[name]()[2], TOLERANCES[precision], kernels)
