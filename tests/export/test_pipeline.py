"""Export as a whole: what it writes, what it refuses, and what it leaves alone."""

import json
import logging
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from alight.calibration.plan import Plan
from alight.export import export, pipeline
from alight.models.hands.drawn import drawn_hand
from alight.models.own import describe
from alight.runtime import AlightError, Bundle, load
from alight.runtime.images import write_image
from alight.runtime.samples import stored_samples

from .. import tiny
from ..bundles import contents, edited_json


def variants(path):
    return [variant.name for variant in Bundle.open(path).manifest.variants]


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("int8", tiny.BUDGET)])
def test_the_bundle_gives_the_modules_answers_on_unseen_input(backend, precision, tolerance, tiny_export):
    image = tiny.sample(1000)
    found, expected = load(tiny_export.path, backend, precision=precision)(image), tiny.answers(image)
    assert list(found) == ["map", "summary"]
    for name, array in expected.items():
        assert np.linalg.norm(found[name] - array) < tolerance * np.linalg.norm(array)


def test_int8_keeps_float_beside_it_and_records_its_evidence(tiny_export):
    assert variants(tiny_export.path) == [
        "mobile/fp32",
        "mobile/int8",
        "cpu/fp32",
        "cpu/int8",
        "jetson/fp32",
        "jetson/fp16",
        "jetson/int8",
    ]
    plan = Plan.read(tiny_export.path / "plan.json")
    assert [name for _, name in plan.int8_layers()] == ["stem.0", "down.0", "wide.0", "deep.0"], "outputs stay float"
    assert (plan.evidence.calibration_samples, plan.evidence.search_samples, tiny_export.report.samples) == (20, 10, 10)
    assert 0 < plan.evidence.drops["mobile/int8"] < tiny.BUDGET


def test_the_same_data_gives_the_same_ranges_and_files(tiny_export, tiny_data, tmp_path):
    again = export(tiny.MODEL, tmp_path / "again", data=tiny_data, max_drop=tiny.BUDGET).path
    first, second = (Plan.read(path / "plan.json") for path in (tiny_export.path, again))
    assert (first.layers, first.channels) == (second.layers, second.channels)
    for target in ("mobile", "cpu", "jetson"):
        assert contents(again / target) == contents(tiny_export.path / target)


def test_a_bundle_holds_no_path_of_this_machine(tiny_export, hands_bundle, tiny_data):
    paths = [str(path).encode() for path in (Path(tiny.__file__).parent, sys.prefix, tiny_data, hands_bundle.parent)]
    for name, content in (contents(tiny_export.path) | contents(hands_bundle)).items():
        assert not any(path in content for path in paths), name


def test_export_says_how_many_of_the_users_samples_it_keeps(tiny_data, tmp_path, caplog):
    caplog.set_level(logging.INFO, "alight")
    users = [np.load(file) for file in tiny_data.iterdir()]
    for count in (0, 3):
        path, _ = export(tiny.MODEL, tmp_path / "out", data=tiny_data, precision="fp32", samples=count)
        kept = [sample.inputs[0] for sample in stored_samples(Bundle.open(path))]
        assert sum(any(np.array_equal(array, other) for other in users) for array in kept) == count
        assert f"{count} of your 40 samples are in the bundle" in caplog.text


def test_fp16_halves_the_weights(tiny_export, tmp_path):
    path, report = export(tiny.MODEL, tmp_path / "half", precision="fp16", targets=["cpu", "mobile"])
    full = {variant.name: variant.size for variant in tiny_export.report.variants}
    assert [variant.name for variant in report.variants] == ["mobile/fp16", "cpu/fp16"]
    assert all(variant.size < 0.56 * full[variant.name.replace("16", "32")] for variant in report.variants)
    assert load(path).precision == "fp16"


def test_weights_without_data_get_float_and_a_message(tmp_path, caplog):
    weights = tmp_path / "other.safetensors"
    safetensors.torch.save_file(tiny.other_weights()[0].state_dict(), weights)
    path, _ = export(tiny.MODEL, tmp_path / "out", weights=weights, targets=["cpu"])
    assert variants(path) == ["cpu/fp32"]
    assert "INT8 needs real samples" in caplog.text
    expected = tiny.answers(tiny.sample(5), tiny.other_weights)
    np.testing.assert_allclose(load(path)(tiny.sample(5))["map"], expected["map"], atol=1e-4)
    with pytest.raises(AlightError, match="INT8 needs real samples"):
        export(tiny.MODEL, tmp_path / "out", precision="int8")


def test_an_edited_plan_is_followed(tiny_bundle, tmp_path):
    with edited_json(tiny_bundle / "plan.json") as plan:
        plan["layers"]["network"]["stem.0"]["precision"] = "float"
    options = {"plan": tiny_bundle / "plan.json", "max_drop": tiny.BUDGET, "targets": ["cpu"]}
    path, _ = export(tiny.MODEL, tmp_path / "out", keep_float=["deep"], **options)
    assert [name for _, name in Plan.read(path / "plan.json").int8_layers()] == ["down.0", "wide.0"]
    sizes = [(folder / "cpu/network.int8.onnx").stat().st_size for folder in (path, tiny_bundle)]
    assert sizes[0] - sizes[1] == pytest.approx(3 * (40 * 48 * 9 + 24 * 3 * 9), rel=0.1)


def test_few_samples_widen_the_verdict_and_do_not_fail_it(tmp_path):
    _, report = export(tiny.MODEL, tmp_path / "out", data=tiny.write_samples(tmp_path / "few", 3), max_drop=tiny.BUDGET)
    assert report.passed
    assert any(note.startswith("Few samples (1)") for note in report.notes)


def test_a_budget_that_int8_cannot_keep(tiny_data, tmp_path, caplog):
    path, _ = export(tiny.MODEL, tmp_path / "out", data=tiny_data, max_drop=1e-4, targets=["mobile"])
    assert variants(path) == ["mobile/fp32"]
    assert "impossible in INT8" in caplog.text
    with pytest.raises(AlightError, match=r"budget of 0\.0001 is impossible in INT8"):
        export(tiny.MODEL, path, data=tiny_data, max_drop=1e-4, precision="int8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_drop": 0}, "budget of 0 is impossible"),
        ({"max_drop": -0.1}, "is impossible"),
        ({"max_drop": float("nan")}, "is impossible"),
        ({"max_drop": 1}, "One point is 0.01"),
        ({"targets": ["phone"]}, "no target 'phone'"),
        ({"precision": "int4"}, "no precision 'int4'"),
        ({"precision": "int8", "targets": ["jetson"]}, "INT8 needs real samples"),
        ({"precision": "fp32", "keep_float": ["stem"]}, "do nothing with --precision fp32"),
        ({"data": "nowhere"}, "no data folder at nowhere"),
        ({"data": "."}, "holds no samples"),
        ({"weights": "nowhere.pt"}, "no weights at nowhere.pt"),
        ({"plan": "nowhere.json"}, "Cannot read the plan"),
    ],
)
def test_bad_options_are_named(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AlightError, match=re.escape(message)):
        export(tiny.MODEL, **options)
    assert not list(tmp_path.iterdir())


def test_a_plan_must_fit_the_weights_the_budget_and_its_patterns(tiny_bundle, tmp_path):
    options = {"plan": tiny_bundle / "plan.json", "max_drop": tiny.BUDGET}
    with pytest.raises(AlightError, match="plan for other weights"):
        export(tiny.MODEL.replace(":plain", ":other_weights"), tmp_path / "out", **options)
    with pytest.raises(AlightError, match=r"cannot vouch for 0\.01"):
        export(tiny.MODEL, tmp_path / "out", **options | {"max_drop": 0.01})
    with pytest.raises(AlightError, match="'neck' matches none"):
        export(tiny.MODEL, tmp_path / "out", keep_float=["neck"], **options)
    with edited_json(tiny_bundle / "plan.json") as plan:
        plan["keep_float"] = ["*"]
    with pytest.raises(AlightError, match="no layer in INT8"):
        export(tiny.MODEL, tmp_path / "out", **options)


def test_an_interrupted_export_leaves_the_earlier_bundle_whole(tiny_bundle, monkeypatch):
    before = contents(tiny_bundle.parent)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "write_page", interrupt)  # the last step, when the rest of the draft is on disk
    with pytest.raises(KeyboardInterrupt):
        export(tiny.MODEL, tiny_bundle)
    assert contents(tiny_bundle.parent) == before


def test_a_bundle_is_replaced_whole(tiny_bundle):
    export(tiny.MODEL, tiny_bundle, targets=["cpu"])
    assert variants(tiny_bundle) == ["cpu/fp32"]
    assert not (tiny_bundle / "mobile").exists()
    assert list(tiny_bundle.parent.iterdir()) == [tiny_bundle]


def test_what_is_not_ours_is_never_replaced(tiny_bundle, tmp_path):
    (tiny_bundle / "notes.txt").write_text("mine")
    shutil.copytree(tiny_bundle / "cpu", tmp_path / "website")
    (tmp_path / "website" / "manifest.json").write_text(json.dumps({"name": "a web app"}))
    before = contents(tmp_path)
    for path in (tiny_bundle, tmp_path / "website", tiny_bundle / "notes.txt", tmp_path):
        with pytest.raises(AlightError, match=r"is not a bundle|holds notes\.txt"):
            export(tiny.MODEL, path)
    assert contents(tmp_path) == before


def test_bad_samples_are_listed_before_any_work(tmp_path, monkeypatch):
    data = tiny.write_samples(tmp_path / "data", 6)
    (data / "001.npy").write_bytes(b"")
    np.save(data / "005.npy", tiny.sample(0)[0])
    monkeypatch.delattr(pipeline, "capture")
    with pytest.raises(AlightError, match=r"2 of the samples cannot be used.\n.*001\.npy.*\n.*005\.npy, 'image' is"):
        export(tiny.MODEL, tmp_path / "out", data=data)
    with pytest.raises(AlightError, match="is a file, and cannot hold a bundle"):
        export(tiny.MODEL, data / "000.npy" / "out")


def test_too_few_photos_keep_the_shipped_plan_and_all_give_the_verdict(hands_bundle, tmp_path, caplog):
    for turn in range(6):
        write_image(tmp_path / f"few/{turn}.png", drawn_hand((400, 400), 30 * turn, (232, 180, 150), (90, 110, 130)))
    path, report = export("hands", tmp_path / "out", data=tmp_path / "few", targets=["mobile"])
    assert contents(path / "mobile") == contents(hands_bundle / "mobile")
    assert report.verdict.startswith("Passed on 6 samples")
    assert "Calibration takes about 20 samples" in caplog.text


def test_a_data_sets_own_validation_samples_give_the_verdict(tmp_path):
    tiny.write_samples(tmp_path / "train", 12)
    tiny.write_samples(tmp_path / "Val", 7)
    path, report = export(tiny.MODEL, tmp_path / "out.x", data=tmp_path, max_drop=tiny.BUDGET, targets=["cpu"])
    evidence = Plan.read(path / "plan.json").evidence
    assert (evidence.calibration_samples, evidence.search_samples, report.samples) == (6, 6, 7)


def test_a_blank_example_gives_way_to_noise_and_a_blank_answer_is_refused():
    spec = describe("net", torch.nn.Conv2d(3, 2, 1), [torch.zeros(tiny.SHAPE)])
    assert spec.samples[0][0].std() > 0.2
    with pytest.raises(AlightError, match="no finite value"):
        describe("net", torch.nn.Threshold(2, torch.nan), [torch.rand(4)])
    assert describe("net", torch.nn.ReLU(), [torch.rand(4).bfloat16()]).samples[0][0].dtype == "float32"
