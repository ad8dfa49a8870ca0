"""Validation from photos to the verdict and its page."""

import json
import re
import shutil

import numpy as np
import pytest
from alight.models.hands.drawn import drawn_hand
from alight.runtime import AlightError, load
from alight.runtime.images import write_image
from alight.validation import validate
from alight.validation.page import write_page

from .. import tiny
from ..bundles import edited_json

NAME = '<img src=x onerror="alert(1)">.png'


@pytest.fixture(scope="module")
def report(hands_bundle, tmp_path_factory):
    """On three photos, one with a label 5 px from where float puts the wrist."""
    folder = tmp_path_factory.mktemp("photos")
    for name, size, turn in [(NAME, (640, 300), 0), ("tall.png", (300, 640), 40), ("square.png", (400, 400), -60)]:
        write_image(folder / name, drawn_hand(size, turn, (232, 180, 150), (90, 110, 130)))
    x, y, _ = load(hands_bundle, precision="fp32")(folder / "tall.png").landmarks[0, 0].tolist()
    annotation = {"image_id": 1, "keypoints": [x + 3, y + 4, 2] + [0] * 60, "bbox": [0, 0, 150, 200]}
    labels = {"images": [{"id": 1, "file_name": "tall.png"}], "annotations": [annotation]}
    (folder / "labels.json").write_text(json.dumps(labels))
    return validate(hands_bundle, folder)


def test_every_variant_is_judged_against_pytorch_and_the_labels(report):
    assert (report.passed, report.reference, report.samples, report.labelled) == (True, "PyTorch", 3, 1)
    assert report.reference_figures == pytest.approx({"labelled hands": 1, "found": 1, "mean error, px": 5}, abs=0.01)
    assert len(report.variants) == 7
    for variant in report.variants:
        assert len(variant.outputs) == 5
        assert (variant.disagreement.mean > 1e-4) == (variant.precision != "fp32")
        assert variant.engine.startswith("simulated") == variant.name.startswith("jetson")
    assert any(note.startswith("Few samples (3)") for note in report.notes)


def test_the_page_stands_alone_and_keeps_names_as_text(report, tmp_path):
    write_page(tmp_path / "report.html", report)
    page = (tmp_path / "report.html").read_text()
    assert [source[:23] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/jpeg;base64,"] * 6
    assert NAME not in page
    assert "&lt;img src=x onerror" in page
    assert "<title>blocks.3.project: " in page


def test_a_drop_clearly_past_the_budget_fails_though_every_file_is_sound(tiny_bundle, tiny_data):
    with edited_json(tiny_bundle / "manifest.json") as manifest:
        manifest["max_drop"] = 0.002
    found = validate(tiny_bundle, tiny_data)
    assert {variant.name for variant in found.variants if variant.failures} == {
        "mobile/int8",
        "cpu/int8",
        "jetson/int8",
    }
    assert "past the budget of 0.002" in found.verdict


def test_data_outside_the_calibrated_ranges_fails(tiny_bundle, tmp_path):
    (tmp_path / "loud").mkdir()
    for seed in range(8):
        np.save(tmp_path / "loud" / f"{seed}.npy", tiny.sample(seed) * 10)
    found = validate(tiny_bundle, tmp_path / "loud", model=tiny.MODEL)
    assert {variant.name for variant in found.variants if variant.failures} == {
        "mobile/int8",
        "cpu/int8",
        "jetson/int8",
    }


def test_a_bundle_never_makes_validation_run_a_file(tiny_bundle, tmp_path, monkeypatch):
    shutil.copy(tiny.__file__, tmp_path)
    with (tmp_path / "tiny.py").open("a") as file:
        file.write("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    assert validate(tiny_bundle).passed
    assert not (tmp_path / "ran").exists()


def test_labels_that_the_model_never_matches_do_not_switch_the_budget_off(hands_bundle, tmp_path, caplog):
    write_image(tmp_path / "hand.png", drawn_hand((400, 400), 0, (232, 180, 150), (90, 110, 130)))
    in_shares = {"image_id": 1, "keypoints": [0.5, 0.8, 2] * 21, "bbox": [0.3, 0.2, 0.4, 0.6]}
    labels = {"images": [{"id": 1, "file_name": "hand.png"}], "annotations": [in_shares]}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    found = validate(hands_bundle, tmp_path)
    assert "scores only 0.000 on these labels" in caplog.text
    assert all(variant.drop.mean > 1e-4 for variant in found.variants if variant.precision == "int8")


def test_real_photos_without_hands_do_not_fail_int8(hands_bundle, fire_data, tmp_path):
    for photo in sorted((fire_data / "images/train").iterdir())[::100]:
        shutil.copy(photo, tmp_path)
    assert validate(hands_bundle, tmp_path).verdict.startswith("Passed")


def test_a_page_never_replaces_another_kind_of_file(report, tmp_path):
    with pytest.raises(AlightError, match=r"ending \.html"):
        write_page(tmp_path / "photo.jpg", report)
