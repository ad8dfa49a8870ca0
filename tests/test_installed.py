"""Alight as users install it, outside the checkout: from a wheel and from a git URL, whole and as the bare runtime."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from alight.models.hands.drawn import drawn_hands
from alight.runtime import load
from alight.runtime.video import video_writer

from .commands import alight
from .conftest import DATA
from .environments import environment

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
RUNTIME_WITHOUT_ENGINES = [
    "msgspec",
    "opencv-python-headless",
    "pillow",
    "pycocotools",
    "pyyaml",
    "platformdirs",
    "rich",
    "safetensors",
    "typer",
]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, which must therefore be whole."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def clip(hands_bundle, tmp_path_factory):
    """A video, and the hand in each frame: the real clip where it is at hand, or else a drawn one."""
    if (real := DATA / "hands/video/asl_hand.25fps.mp4").exists():
        return real, np.array(json.loads(real.with_name("asl_hand.full.json").read_text()))
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with video_writer(path, 25) as append:
        for shift in range(0, 100, 4):
            append(np.roll(drawn_hands()[0], shift, axis=1))
    return path, np.concatenate([hands.landmarks for hands in load(hands_bundle, precision="fp32").stream(path)])


def check_tracking(python, bundle, clip, folder):
    options = ["--backend", "litert", "--precision", "int8", "--json"]
    lines = alight("run", bundle, clip[0], *options, python=python, cwd=folder).stdout.splitlines()
    found = np.concatenate([json.loads(line)["landmarks"] for line in lines])
    assert found.shape == clip[1].shape
    assert np.linalg.norm(found[..., :2] - clip[1][..., :2], axis=2).mean(1).max() <= 30


def output_of(python, code, folder):
    return subprocess.check_output([python, "-c", code], cwd=folder, text=True).strip()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_exports_and_tracks(source, wheel, clip, tmp_path, cold_cache):
    python = environment(tmp_path / "env", "--no-deps", wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    # PyTorch is gigabytes, so the dependencies are borrowed. The editable install's hook is not among them.
    site = Path(output_of(python, "import sysconfig; print(sysconfig.get_path('purelib'))", tmp_path))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert output_of(python, "import alight.export; print(alight.export.__file__)", tmp_path).startswith(str(site))

    alight("export", "hands", "--target", "mobile", python=python, cwd=tmp_path)
    check_tracking(python, "hands.alight", clip, tmp_path)


def test_the_plain_install_runs_bundles_and_says_what_export_needs(wheel, hands_bundle, clip, tmp_path):
    python = environment(tmp_path / "env", wheel)
    code = """
import importlib, importlib.util, pkgutil, sys, alight.runtime
for module in pkgutil.walk_packages(alight.runtime.__path__, "alight.runtime."):
    if not module.name.endswith(("libalight_cpu", "tensorrt", "rasters", "outlines")):  # the last three take extras
        importlib.import_module(module.name)
print({name.split(".")[1] for name in sys.modules if name.startswith("alight.")})
print([name for name in ("torch", "onnx") if importlib.util.find_spec(name)])
print(alight.runtime.deform.instruction_sets()[-1])
"""
    assert output_of(python, code, tmp_path).splitlines() == ["{'runtime'}", "[]", "portable"]
    check_tracking(python, hands_bundle, clip, tmp_path)
    assert "Passed" in alight("validate", hands_bundle, python=python).stdout
    assert "pytorch" not in alight("bench", hands_bundle, "--runs", 5, python=python).stdout
    assert "needs the export extra" in alight("export", "hands", python=python, cwd=tmp_path, status=2).stderr


def test_a_board_with_tflite_runtime_and_numpy_1(wheel, hands_bundle, tiny_bundle, clip, tmp_path):
    """In Python 3.10, as on JetPack 6, if that is on the PATH."""
    oldest = subprocess.run([shutil.which("python3.10") or "false", "-V"], capture_output=True).returncode == 0
    if not oldest and sys.version_info >= (3, 12):
        pytest.skip("tflite-runtime 2.14 needs Python 3.11 or earlier")
    subprocess.run(["python3.10" if oldest else sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    for packages in (["tflite-runtime==2.14.*", "numpy==1.24.*", *RUNTIME_WITHOUT_ENGINES], ["--no-deps", wheel]):
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)

    check_tracking(python, hands_bundle, clip, tmp_path)
    for bundle in (hands_bundle, tiny_bundle):
        report = json.loads(alight("validate", bundle, "--json", python=python).stdout)
        assert [variant["engine"] for variant in report["variants"]] == ["tflite-runtime 2.14.0"] * 2
    error = alight("run", hands_bundle, clip[0], "--backend", "onnxruntime", python=python, status=2).stderr
    assert "pip install onnxruntime" in error
