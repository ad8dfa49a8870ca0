"""Users' own models: in hand or from a file, on arrays or on pictures."""

import argparse
import json
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors.torch
import torch
from alight.export import export
from alight.models import load_model
from alight.models.declaration import Declaration
from alight.runtime import AlightError, load
from alight.validation import validate
from PIL import Image
from torch import nn
from torchvision import transforms

from .. import own
from ..commands import alight
from .operator_cases import Apply

QUICK = {"targets": ["mobile"], "precision": "fp32"}


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
@pytest.mark.parametrize("size", [(90, 30), (30, 90)])
def test_from_a_file_to_pytorchs_own_answer(backend, size, classifier_export, tmp_path):
    path = own.save(tmp_path / "photo.png", own.scene(0, size)[0])
    steps = [transforms.Resize((own.SIDE,) * 2), transforms.ToTensor(), transforms.Normalize(**own.SCALING)]
    with torch.no_grad():
        expected = own.classifier()[0](transforms.Compose(steps)(Image.open(path))[None])
    result = load(classifier_export.path, backend, precision="fp32")(path)
    assert list(result) == ["output"] and result.classes.tolist() == expected[0].argsort(descending=True).tolist()
    np.testing.assert_allclose(result["output"], expected, atol=1e-5)
    np.testing.assert_allclose(result.probabilities, expected[0].softmax(0), atol=1e-5)


def test_a_classifier_is_judged_by_its_folders(classifier_export, photos):
    path, report = classifier_export
    assert {"mobile/int8", "cpu/int8", "jetson/int8"} < {variant.name for variant in report.variants}
    assert (report.labelled, report.reference_figures) == (6, {"top-1": 100})
    assert validate(path, photos, model=own.classifier()).reference == "PyTorch"
    assert load(path, precision="int8")(own.photo("green", 99)).label == "green"


def test_the_command_prints_and_draws_classes(classifier_export, tmp_path):
    own.save(tmp_path / "a.png", own.photo("red"))
    line = json.loads(alight("run", classifier_export.path, "a.png", "--json", "--save", "b.png", cwd=tmp_path).stdout)
    assert (line["labels"][0], line["classes"][0]) == ("red", 2) and (tmp_path / "b.png").is_file()


def test_a_segmenter_in_hand(tmp_path):
    for index in range(24):
        pixels, mask = own.scene(index)
        own.save(tmp_path / f"data/images/{index}.jpg", pixels)
        own.save(tmp_path / f"data/masks/{index}.png", mask)
    module, options = own.Segmenter().train(), {"size": (48, 48), "fit": "letterbox", "task": "segmentation"}
    path, report = export(module, tmp_path / "s", data=tmp_path / "data", targets=["mobile"], **options, **own.SCALING)
    assert module.training and all(parameter.requires_grad for parameter in module.parameters())
    assert report.labelled == 6 and report.reference_figures["mIoU"] > 95
    pixels, mask = own.scene(99, (300, 120))
    result = (model := load(path))(pixels)
    assert {name: array.shape for name, array in result.items()} == {"out": (1, 3, 48, 48), "aux": (1, 48, 48)}
    assert (result.mask == mask).mean() > 0.96
    np.testing.assert_allclose(result.shares, np.bincount(mask.ravel()) / mask.size, atol=0.03)
    changed = (model.draw(result, pixels) != pixels).any(2)
    assert not changed[result.mask == 0].any() and changed[result.mask > 0].mean() > 0.99


@pytest.mark.parametrize("ending", [nn.Identity(), nn.Sigmoid()])
def test_one_output_is_the_second_of_two_classes_and_a_crop_marks_what_it_left_out(ending):
    module = nn.Sequential(own.body(), Apply(lambda x: x[:, 2:] - 2), ending)
    spec = load_model(module, declared=Declaration((16, 16), fit="crop", task="segmentation", **own.SCALING))
    mask = spec.task_on(spec.sessions)([np.hstack([own.photo(c, size=(64, 64)) for c in ("blue", "red")])]).mask
    assert [np.unique(mask[:, x : x + 24]).tolist() for x in (4, 36, 68, 100)] == [[255], [0], [1], [255]]


def test_a_metric_of_ones_own_sets_the_budget_and_is_never_in_the_bundle(photos, tmp_path):
    (tmp_path / "names.txt").write_bytes("\ufeffblue\r\ngreen\r\n\r\nred\r\n".encode())
    model, metric, path = f"{own.__file__}:classifier", f"{own.__file__}:is_named_rightly", tmp_path / "c.alight"
    declared = [*own.OPTIONS, "--task", "classification", "--classes", tmp_path / "names.txt", "--metric", metric]
    alight("export", model, *declared, "--data", photos, "--target", "mobile", "-o", path)
    assert json.loads((path / "report.json").read_text())["reference_figures"] == {"own.py:is_named_rightly": 1}
    with pytest.raises(AlightError, match="needs that --metric"):
        validate(path, photos)
    assert validate(path).passed

    def demands_every_bit(result, reference, _):
        return np.array_equal(result["output"], reference["output"])

    assert "mobile/int8: it drops 1 of the metric" in validate(path, photos, metric=demands_every_bit).verdict
    with pytest.raises(AlightError, match=r"from 0 to 1.*gives 73"):
        validate(path, photos, metric=lambda *_: 73)


@dataclass
class Outputs:
    total: torch.Tensor
    parts: tuple


class Nested(nn.Module):
    def forward(self, pair, extra, gain=1.0):
        return Outputs((pair[0] - pair[1]) * gain, (extra["left"] * 2, {"right": extra["top_left"] + 1}))


@pytest.mark.parametrize("by_name", [False, True])
def test_tuples_and_dicts_in_and_out(by_name, tmp_path):
    example = (torch.rand(2, 3), torch.rand(2, 3)), {"left": torch.rand(4), "top_left": torch.rand(4)}, 3.0
    example = dict(zip(["pair", "extra", "gain"], example, strict=True)) if by_name else example
    model = load(export((Nested(), example), tmp_path / "nested", **QUICK).path)
    (a, b), (c, d) = np.random.default_rng(0).random((2, 2, 3), np.float32), np.eye(2, 4, dtype=np.float32)
    for result in (model(a, b, c, d), model((a, b), {"top_left": d, "left": c})):
        assert list(result) == ["total", "parts_0", "parts_1_right"]
        for found, expected in zip(result.values(), [(a - b) * 3, c * 2, d + 1], strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-6)
    with pytest.raises(AlightError, match="key 'middle'"):
        model((a, b), {"middle": c, "left": d})


@pytest.mark.parametrize("wrap", [nn.DataParallel, torch.compile, nn.Module.half, nn.Module.bfloat16])
def test_a_module_as_training_leaves_it(wrap):
    module = nn.Conv2d(3, 2, 1)
    module.load_state_dict({name: tensor.mul(16).round() / 16 for name, tensor in module.state_dict().items()})
    expected = load_model((module, torch.rand(1, 3, 4, 4))).weights
    assert load_model((wrap(module), torch.rand(1, 3, 4, 4))).weights == expected


def test_declarations_in_the_forms_that_libraries_give():
    module = nn.Sequential(nn.Conv2d(1, 2, 8), nn.Flatten())
    declared = Declaration(
        (8, 8), np.array([0.1]), torch.tensor([0.5]), task="classification", classes={1: "b", 0: "a"}
    )
    settings = load_model(module, declared=declared).settings
    assert (settings["classes"], settings["preprocessing"]["std"]) == (["a", "b"], [0.5])


def test_checkpoints_from_other_tools(tmp_path):
    def tied(seed):
        torch.manual_seed(seed)
        module = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
        module[1].weight = module[0].weight
        return module.half().float()

    def loaded(file):
        return load_model((tied(1), torch.rand(1, 4)), tmp_path / file).weights

    state, expected = tied(0).state_dict(), load_model((tied(0), torch.rand(1, 4))).weights
    torch.save({"model_state_dict": state, "args": argparse.Namespace(lr=1), "best": np.float64(1)}, tmp_path / "a.pt")
    torch.save({"state_dict": {f"model.{key}": value.half() for key, value in state.items()}}, tmp_path / "b.ckpt")
    safetensors.torch.save_model(tied(0), tmp_path / "c.safetensors")
    assert [loaded(file) for file in ("a.pt", "b.ckpt", "c.safetensors")] == [expected] * 3
    for stored, message in [
        (tied(0), "pickled torch.nn"),
        (state | {"0.bias": torch.full((4,), 1e5).half()}, "infinity"),
    ]:
        torch.save(stored, tmp_path / "bad.pt")
        with pytest.raises(AlightError, match=message):
            loaded("bad.pt")


def test_a_refusal_names_the_operator_the_module_and_the_targets_that_can(tmp_path):
    module = nn.Sequential(nn.ReLU(), nn.Sequential(Apply(lambda x: x.cumsum(1))))
    with pytest.raises(AlightError, match=r"mobile .* CumSum .* module 1\.0 \(Apply\).* can are cpu and jetson"):
        export((module, torch.rand(1, 4)), tmp_path / "sums")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"task": "classification"}, "how the model's pixels were scaled"),
        ({"mean": (123.7, 116.3, 103.5), "std": 58}, "divide those"),
        ({"mean": (0.5, 0.5), "std": 1}, "each of the 3 channels"),
        ({"mean": 0, "std": 1, "size": (3, 32, 32)}, "a width and a height"),
        ({"target": "mobile"}, "no option 'target'"),
        ({"mean": 0, "std": 1, "fit": "fill"}, "no --fit 'fill'"),
        ({"mean": 0, "std": 1, "fit": "pad", "crop": 0.9}, "goes with --fit crop"),
        ({"mean": 0, "std": 1, "task": "segmentation"}, r"gives torch.float32 \[1, 3\]"),
        ({"mean": 0, "std": 1, "task": "classification", "classes": ["a", "b"]}, "2 names.*3 classes"),
    ],
)
def test_a_bad_declaration_is_named(declared, message, tmp_path):
    with pytest.raises(AlightError, match=message):
        export(own.classifier(), tmp_path / "bad", **declared)


def test_the_traced_shape_is_never_assumed_of_other_inputs(classifier_export):
    model = load(classifier_export.path)
    assert [model(own.photo("red", size=size)).label for size in [(1, 1), (7, 900), (2000, 3)]] == ["red"] * 3
    with pytest.raises(AlightError, match="does its own pre-processing"):
        model(np.zeros((2, 3, own.SIDE, own.SIDE), np.float32))
