"""For a real Jetson: `make board-check HOST=jetson`. It leaves a release of each model there, named check-MODEL."""

import os

import pytest
from alight.cli import display
from alight.deploy import Flashed, bench_on, flash, validate_on
from alight.export import export

HOST = os.environ.get("ALIGHT_TEST_BOARD")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not HOST, reason="ALIGHT_TEST_BOARD names no board")]


@pytest.mark.parametrize("model", ["hands", "blazehand", "fire", "focus-lite", "focus", "change", "ships"])
def test_every_variant_gives_pytorchs_answers_on_the_gpu(model, tmp_path, request):
    seeded = (
        {"weights": request.getfixturevalue("ships_weights"), "data": request.getfixturevalue("ships_data")}
        if model == "ships"
        else {}
    )
    bundle = export(model, tmp_path / f"check-{model}.alight", **seeded).path
    done = flash(bundle, HOST, backend="tensorrt")[HOST]
    assert isinstance(done, Flashed), done
    assert [str(trial) for trial in done.choice.trials if trial.failure] == []
    display.report(report := validate_on(HOST, bundle))
    display.benchmark(timed := bench_on(HOST, bundle))
    assert report.passed and not any("simulated" in variant.engine for variant in report.variants)
    assert all(row.conditions.watts > 0 for row in timed.variants)
