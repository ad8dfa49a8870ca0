"""The commands as a shell sees them: output streams and exit status."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
import skimage.data
from alight.models.hands.drawn import drawn_hands
from alight.runtime import load
from alight.runtime.images import as_rgb, write_image

from .. import tiny
from ..bundles import contents, edited_json, rewrite
from ..commands import alight


@pytest.fixture
def photo(tmp_path):
    write_image(tmp_path / "my hand.png", drawn_hands()[0])
    return tmp_path / "my hand.png"


@pytest.mark.slow
def test_the_demo_calibrates_validates_benchmarks_and_fuses(tmp_path):
    done = alight("demo", cwd=tmp_path)
    assert "INT8 keeps the budget" in done.stderr
    assert "Passed on" in done.stdout
    assert any(row.startswith("pytorch/fp32") for row in done.stdout.splitlines())
    assert (tmp_path / "demo.alight" / "report.html").is_file()
    first, second, fused = (panel[40:, 2:-2] for panel in np.hsplit(as_rgb(tmp_path / "demo.alight.png"), 3))
    errors = [np.abs(panel - skimage.data.astronaut()[40:].astype(int)).mean() for panel in (fused, first, second)]
    assert errors[0] < min(errors[1:]) / 10


def test_run_prints_json_lines_and_saves_a_drawing(hands_bundle, photo, tmp_path):
    options = ["--backend", "litert", "--precision", "int8", "--set", "mirrored=true", "--save", tmp_path / "out.jpg"]
    line = json.loads(alight("run", hands_bundle, photo, "--json", *options).stdout)
    expected = load(hands_bundle, "litert", precision="int8", mirrored=True)(photo)
    assert list(line) == ["source", "timings", "landmarks", "scores", "right"]
    np.testing.assert_array_equal(line["landmarks"], expected.landmarks)
    np.testing.assert_array_equal(line["right"], expected.right)
    assert as_rgb(tmp_path / "out.jpg").shape == (480, 640, 3)


def test_bench_reports_each_variant_and_pytorch(tiny_bundle):
    found = json.loads(alight("bench", tiny_bundle, "--json", "--runs", 30, "--model", tiny.MODEL).stdout)
    rows = {row["name"]: row for row in found["variants"]}
    assert list(rows) == ["mobile/fp32", "mobile/int8", "cpu/fp32", "cpu/int8", "pytorch/fp32"]
    assert rows["cpu/int8"]["size"] == (tiny_bundle / "cpu/network.int8.onnx").stat().st_size
    assert rows["mobile/fp32"]["unaccelerated"] == {}
    for row in rows.values():
        stages = row["latency"]["milliseconds"]
        assert list(stages) == ["preprocess", "inference", "postprocess", "total"]
        assert 0 < stages["inference"]["p50"] <= stages["total"]["p50"] <= stages["total"]["p99"]


def test_inspect_lists_tensors_and_files(tiny_bundle):
    text = alight("inspect", tiny_bundle).stdout
    assert "float32 [1, 4, 16, 16]" in text
    assert "mobile/network.int8.tflite" in text


def test_validate_exits_with_1_for_wrong_answers(tiny_bundle):
    assert json.loads(alight("validate", tiny_bundle, "--json").stdout)["passed"]
    model = onnx.load(tiny_bundle / "cpu/network.fp32.onnx")
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Abs"
    rewrite(tiny_bundle, "cpu/network.fp32.onnx", model.SerializeToString())
    assert "Failed. cpu/fp32" in alight("validate", tiny_bundle, status=1).stdout


@pytest.mark.parametrize(
    "command", [["validate"], ["bench"], ["inspect"], ["run", "x.npy"]], ids=lambda words: words[0]
)
def test_a_missing_damaged_or_newer_bundle_exits_with_2(command, tiny_bundle):
    def error(path):
        done = alight(command[0], path, *command[1:], status=2)
        assert not done.stdout
        return done.stderr

    assert "no bundle at" in error(tiny_bundle / "nowhere")
    (tiny_bundle / "cpu/network.int8.onnx").write_bytes(b"cut")
    assert "damaged: cpu/network.int8.onnx" in error(tiny_bundle)
    with edited_json(tiny_bundle / "manifest.json") as manifest:
        manifest["format"] += 1
    assert "upgrade Alight" in error(tiny_bundle)


def test_an_unreadable_image_exits_with_2(hands_bundle, photo):
    photo.write_bytes(photo.read_bytes()[:2000])
    assert f"Cannot read the image {photo}" in alight("run", hands_bundle, photo, status=2).stderr


def test_an_export_that_is_terminated_leaves_the_earlier_bundle_and_no_draft(tiny_bundle, tiny_data):
    before = contents(tiny_bundle.parent)
    command = [sys.executable, "-m", "alight.cli", "export", tiny.MODEL, "--data", tiny_data, "-o", tiny_bundle]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(tiny_bundle.parent.glob(".alight-draft-*")):
            time.sleep(0.001)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert contents(tiny_bundle.parent) == before
