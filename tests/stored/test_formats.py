"""What users stored with a release still works. Each folder here was written by one format, and is never edited."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from alight.calibration import plan
from alight.export import export
from alight.runtime import bundle, load
from alight.runtime.gallery import Gallery, store
from alight.runtime.tasks.ships import Ship
from alight.validation import validate

from .. import fleet
from ..export.harness import operators

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
GALLERIES = sorted(Path(__file__).parent.glob("gallery-*.sqlite"))
MODEL = f"{Path(__file__).with_name('net.py')}:build"


def test_the_newest_format_has_its_folder():
    assert len(FOLDERS) == max(bundle.FORMAT, plan.FORMAT)
    assert len(GALLERIES) == store.FORMAT


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_bundle_gives_pytorchs_answers_in_every_variant(folder, cold_cache):
    report = validate(folder / "bundle", model=MODEL, weights=folder / "weights.safetensors")
    assert (report.passed, len(report.variants)) == (True, 8 if folder.name == "format-1" else 12)
    for variant in (variant for variant in report.variants if variant.precision == "int8"):
        errors = {item.layer: item.error for item in variant.layers["network"]}
        assert {"stem", "deform"} <= errors.keys() and max(errors.values()) < 0.05, variant.name
    assert [trial.failure for trial in load(folder / "bundle").choice.trials] == [None] * 6


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_plan_and_checkpoint_export_again(folder, tmp_path):
    options = {"weights": folder / "weights.safetensors", "plan": folder / "bundle/plan.json", "max_drop": 0.05}
    assert "mobile/int8+kernel" in [variant.name for variant in export(MODEL, tmp_path, **options).report.variants]


def test_a_plan_of_the_first_format_keeps_the_layers_that_later_passes_merge(tmp_path):
    folder = FOLDERS[0].with_name("unmerged-1")
    options = {"weights": folder / "weights.safetensors", "plan": folder / "plan.json", "max_drop": 0.05}
    export(MODEL.replace(":build", ":mergeable"), tmp_path, targets=["mobile"], **options)
    assert operators((tmp_path / "mobile/network.int8.tflite").read_bytes())["CONV_2D"] == 3
    assert plan.Plan.read(tmp_path / "plan.json").format == 1


@pytest.mark.parametrize("path", GALLERIES, ids=lambda path: path.stem)
def test_a_stored_gallery_is_whole(path, ships_bundle):
    model = load(ships_bundle, threads=1)
    stored = replace(model.bundle, manifest=msgspec.structs.replace(model.bundle.manifest, weights="stored"))
    gallery = Gallery(path, replace(model, bundle=stored))
    found = gallery.search(Ship(np.eye(192, dtype=np.float32)[1], modality="optical", metres=(1, 1)), asymmetric=True)
    assert [entry[1:] for entry in found.entries] == [("b.tif", "two", "sar"), ("a.tif", None, "optical")]
    np.testing.assert_allclose(found.distances, [0.25, 2])
    assert gallery.draw(found, fleet.chip(1, "RGB")).shape[1] == 3 * 104 + 8
