"""torchvision's deformable convolution in a user's own file, from `alight export` to `load`."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from alight.runtime import Bundle, load
from alight.runtime.errors import AlightError
from alight.runtime.networks import open_variant
from torchvision.ops import deform_conv2d

from ..kernels.sweep import CASES
from . import deformable_model
from .harness import TOLERANCES, Written, assert_close, captured, noise, operators
from .operator_cases import Apply

BUDGET = 0.03
CPU_FORMS = ["mobile/{}", "mobile/{}+kernel", "cpu/{}+kernel"]
JETSON_FORMS = ["jetson/{}", "jetson/{}+plugin"]


def export(function, *options):
    command = [sys.executable, "-m", "alight.cli", "export", f"{deformable_model.__file__}:{function}", *options]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.fixture(scope="module", params=["auto", *(pytest.param(name, marks=pytest.mark.slow) for name in TOLERANCES)])
def bundle(request, tmp_path_factory):
    data, path = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("bundle") / "own.alight"
    for seed in range(0, 16, 2):
        np.save(data / f"{seed}.npy", noise(*deformable_model.SHAPE, seed=seed))
        np.savez(data / f"{seed + 1}.npz", image=noise(*deformable_model.SHAPE, seed=seed + 1))
    done = export("build", "--precision", request.param, "--data", data, "--max-drop", BUDGET, "-o", path)
    assert done.returncode == 0, done.stderr
    return Bundle.open(path)


@pytest.fixture(scope="module")
def unseen():
    """An input that is not among the data, and PyTorch's answer."""
    image = noise(*deformable_model.SHAPE, seed=99)
    with torch.no_grad():
        return image, {key: item.numpy() for key, item in deformable_model.build()[0](torch.tensor(image)).items()}


def test_the_bundle_holds_every_form(bundle):
    precision = bundle.manifest.precision
    wanted = {form.format("fp16" if precision == "fp16" else "fp32") for form in CPU_FORMS + JETSON_FORMS}
    if precision in ("auto", "int8"):
        wanted |= {form.format("int8") for form in CPU_FORMS + JETSON_FORMS}
        wanted |= {form.format("fp16") for form in JETSON_FORMS}
    assert {variant.name for variant in bundle.manifest.variants} == wanted


def test_each_form_computes_both_layers_in_its_own_way(bundle):
    for variant in bundle.manifest.variants:
        stages = variant.networks["network"]
        if variant.form == "kernel":
            assert [bool(stage.kernel) for stage in stages] == [False, True, False, True, False]
            assert any(stage.kernel and stage.kernel.quantization for stage in stages) == (variant.precision == "int8")
            continue
        (content,) = (bundle.read(stage.file) for stage in stages)
        if variant.target == "mobile":
            assert operators(content)["GATHER"] >= 2 * 4 and "CUSTOM" not in operators(content)
        else:
            kinds = [node.op_type for node in onnx.load_from_string(content).graph.node]
            counts = [kinds.count(kind) for kind in ("DeformConv", "GridSample", "AlightDeformConv2d")]
            assert counts == {"standard": [0, 2, 0], "plugin": [0, 0, 2]}[variant.form]


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
def test_load_gives_pytorchs_answer(bundle, unseen, backend, tmp_path, monkeypatch):
    monkeypatch.setenv("ALIGHT_CACHE", str(tmp_path))
    image, expected = unseen
    for precision in {variant.precision for variant in bundle.manifest.variants if variant.target != "jetson"}:
        model = load(bundle.path, backend, threads=2, precision=precision)
        assert (model.backend, model.precision) == (backend, precision)
        assert not any(trial.failure for trial in model.choice.trials)
        assert_close(model(image), expected, min(TOLERANCES[precision], BUDGET), model.variant.name)


def test_both_mobile_forms_give_pytorchs_answer(bundle, unseen):
    """`load` serves only the faster of them."""
    image, expected = unseen
    for variant in (variant for variant in bundle.manifest.variants if variant.target == "mobile"):
        found = open_variant(variant, bundle.read, 1)["network"]({"image": image})
        assert_close(found, expected, min(TOLERANCES[variant.precision], BUDGET), variant.name)


@pytest.mark.slow
def test_inconsistent_shapes_stop_the_command_with_their_cause(tmp_path):
    done = export("build_with_too_few_offsets", "-o", tmp_path / "own.alight")
    assert done.returncode == 2 and "offset (2, 48, 8, 6)" in done.stderr
    assert "Traceback" not in done.stderr and not any(tmp_path.iterdir())


def test_every_setting_survives_capture():
    cases = [case for case in CASES if case.pads[:2] == case.pads[2:]]  # torchvision pads both sides alike

    def layer(case, gain):
        x, weight, offset, bias, mask = (None if item is None else torch.tensor(item) for item in case.tensors())
        return deform_conv2d(x * gain, offset, weight, bias, case.strides, case.pads[:2], case.dilations, mask)

    module = Apply(lambda gain: {case.name: layer(case, gain) for case in cases})
    model, inputs, expected = captured(module, np.ones(1, np.float32))
    Written(model, targets=["cpu"]).check(inputs, expected)


@pytest.mark.parametrize(
    "wrong",
    [
        {"offset": (1, 16, 7, 7)},
        {"offset": (1, 18, 7, 6)},
        {"offset": (1, 54, 7, 7), "mask": (1, 27, 7, 7)},
        {"mask": (1, 8, 7, 7)},
        {"weight": (4, 9, 3, 3)},
        {"bias": (5,)},
    ],
    ids=str,
)
def test_inconsistent_shapes_are_refused_and_shown(wrong):
    shapes = {"offset": (1, 18, 7, 7), "mask": (1, 9, 7, 7), "weight": (4, 8, 3, 3)} | wrong
    module = Apply(lambda x: deform_conv2d(x, **{name: torch.ones(sizes) for name, sizes in shapes.items()}))
    with pytest.raises(AlightError, match=r"in deform_conv2d with input \(1, 8, 9, 9\)") as error:
        captured(module, noise(1, 8, 9, 9))
    assert all(f"{name} {sizes}" in str(error.value) for name, sizes in shapes.items())
