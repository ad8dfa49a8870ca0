"""TensorRT-RTX, a sibling of the Jetson's TensorRT that needs no GPU, parses and builds the plain jetson graphs.

It runs nothing, so this is a lint. It aborts on a plugin's node, so that form is left out.
"""

import platform
import subprocess
from pathlib import Path

import pytest
from alight.export import export
from alight.graph import serialise
from alight.runtime import Bundle

from ..conftest import labelled_data
from ..environments import environment
from .corpus import CORPUS
from .harness import written_in

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="TensorRT-RTX is checked on x86-64 alone"),
]
PACKAGES = [f"tensorrt-rtx-cu13-{part}==1.7.1.116" for part in ("libs", "bindings")]
MODELS = ["hands", "fire", "focus-lite", "focus", "change", "ships", "blazehand"]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    python = environment(tmp_path_factory.mktemp("environment"), "--only-binary=:all:", "--no-deps", *PACKAGES)

    def build(files):
        command = [python, Path(__file__).with_name("build_engines.py"), *files]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-200:] + done.stderr[-2000:]
        found = dict(line.partition(": ")[::2] for line in done.stdout.splitlines())
        return {file.stem: found[file.stem] for file in files}

    return build


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_an_engine_is_built_for_every_operator(verdicts, tmp_path, precision):
    for name, case in CORPUS.items():
        (tmp_path / f"{name}.onnx").write_bytes(written_in(precision, *case()[:2], ["jetson"]).content("jetson"))
    assert verdicts(sorted(tmp_path.iterdir())) == dict.fromkeys(CORPUS, "built")


@pytest.mark.parametrize("model", MODELS)
def test_every_models_engines_are_built_in_each_precision(verdicts, tmp_path, request, model):
    if model == "ships":
        bundle = request.getfixturevalue("ships_bundle")
    else:
        weights = labelled_data("hands") / "weights" if model == "blazehand" else None
        bundle = export(model, tmp_path / "bundle", weights=weights, targets=["jetson"]).path
    plain = [v for v in Bundle.open(bundle).manifest.variants if (v.target, v.form) == ("jetson", "standard")]
    assert [variant.precision for variant in plain] == ["fp32", "fp16", "int8"]
    assert any(b"QuantizeLinear" in (bundle / file).read_bytes() for file in plain[2].files)
    assert set(verdicts(sorted({bundle / file for variant in plain for file in variant.files})).values()) == {"built"}


def test_pixels_are_refused_as_they_are_before_the_writer(verdicts, tmp_path):
    (tmp_path / "unprepared.onnx").write_bytes(serialise(CORPUS["pixels"]()[0]))
    assert "cannot parse" in verdicts([tmp_path / "unprepared.onnx"])["unprepared"]
