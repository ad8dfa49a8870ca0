"""What users stored with a release still works. Each folder here was written by one format, and is never edited."""

from pathlib import Path

import pytest
from alight.calibration import plan
from alight.export import export
from alight.runtime import bundle, load
from alight.validation import validate

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
MODEL = f"{Path(__file__).with_name('net.py')}:build"


def test_the_newest_format_has_its_folder():
    assert len(FOLDERS) == max(bundle.FORMAT, plan.FORMAT)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_bundle_gives_pytorchs_answers_in_every_variant(folder, cold_cache):
    report = validate(folder / "bundle", model=MODEL, weights=folder / "weights.safetensors")
    assert (report.passed, len(report.variants)) == (True, 8)
    for variant in (variant for variant in report.variants if variant.precision == "int8"):
        errors = {item.layer: item.error for item in variant.layers["network"]}
        assert {"stem", "deform"} <= errors.keys() and max(errors.values()) < 0.05, variant.name
    assert [trial.failure for trial in load(folder / "bundle").choice.trials] == [None] * 6


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_plan_and_checkpoint_export_again(folder, tmp_path):
    options = {"weights": folder / "weights.safetensors", "plan": folder / "bundle/plan.json", "max_drop": 0.05}
    assert "mobile/int8+kernel" in [variant.name for variant in export(MODEL, tmp_path, **options).report.variants]
