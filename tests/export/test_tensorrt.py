"""TensorRT-RTX, a sibling of the Jetson's TensorRT that needs no GPU, parses and builds the plain jetson graphs.

It runs nothing, so this is a lint. It aborts on a plugin's node, so that form is left out.
"""

import platform
import subprocess
from pathlib import Path

import pytest
from alight.graph import serialise

from ..environments import environment
from .corpus import CORPUS
from .harness import Written

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="TensorRT-RTX is checked on x86-64 alone"),
]
PACKAGES = [f"tensorrt-rtx-cu13-{part}==1.7.1.116" for part in ("libs", "bindings")]
FILES = [(name, "fp32") for name in CORPUS] + [(name, "fp16") for name in ("conv", "classifier", "deform_with_skips")]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    for name, precision in FILES:
        content = Written(CORPUS[name]()[0], precision, targets=["jetson"]).content("jetson")
        (folder / f"{name}-{precision}.onnx").write_bytes(content)
    (folder / "unprepared.onnx").write_bytes(serialise(CORPUS["pixels"]()[0]))
    python = environment(tmp_path_factory.mktemp("environment"), "--only-binary=:all:", "--no-deps", *PACKAGES)
    command = [python, Path(__file__).with_name("build_engines.py"), *sorted(folder.iterdir())]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-2000:]
    return dict(line.partition(": ")[::2] for line in done.stdout.splitlines())


@pytest.mark.parametrize(("name", "precision"), FILES)
def test_an_engine_is_built(verdicts, name, precision):
    assert verdicts[f"{name}-{precision}"] == "built"


def test_pixels_are_refused_as_they_are_before_the_writer(verdicts):
    assert verdicts["unprepared"] != "built"
