"""Fine-tuning `fire` on a small drawn data set with classes of its own."""

import json

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from alight.export import export
from alight.models import load_model
from alight.runtime import AlightError, load
from alight.runtime.images import write_image
from alight.training import optimiser, train, trainer

from ..bundles import contents
from ..commands import alight

QUICK = {"epochs": 2, "batch_size": 4, "device": "cpu"}


def scene(seed):
    """A picture, and the class, centre and radius of its one disc."""
    random = np.random.default_rng(seed)
    picture = cv2.resize(random.integers(40, 120, (6, 8, 3), np.uint8), (160, 120))
    kind, x, y, radius = seed % 2, *random.integers((35, 35, 16), (125, 85, 34)).tolist()
    cv2.circle(picture, (x, y), radius, [(60, 250, 60), (250, 60, 250)][kind], cv2.FILLED)
    return picture, kind, x, y, radius


def data_set(folder, count):
    (folder / "data.yaml").write_text("names: [buoy, 구명정]")
    for index in range(count):
        split, (picture, kind, x, y, radius) = "val" if index % 5 == 0 else "train", scene(index)
        write_image(folder / f"images/{split}/{index}.png", picture)
        (folder / "labels" / split).mkdir(parents=True, exist_ok=True)
        (folder / f"labels/{split}/{index}.txt").write_text(f"{kind} {x / 160} {y / 120} {radius / 80} {radius / 60}")
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("discs"), 10)


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr("alight.models.fire.recipe.SIDE", 96)


@pytest.mark.slow
def test_a_user_tunes_exports_and_detects_their_own_classes(tmp_path):
    done = alight("train", "fire", "--data", data_set(tmp_path, 50), "--epochs", 12, "--batch-size", 4, cwd=tmp_path)
    assert "Next: alight export fire --weights fire.run/best.safetensors" in done.stdout
    path, _ = export("fire", tmp_path / "out", weights=tmp_path / "fire.run/best.safetensors", targets=["mobile"])
    model = load(path)
    for seed in range(100, 106):
        picture, kind, x, y, radius = scene(seed)
        found = model(picture)
        assert found.names[found.classes[0]] == ["buoy", "구명정"][kind]
        np.testing.assert_allclose(found.boxes[0], [x - radius, y - radius, x + radius, y + radius], atol=8)


@pytest.mark.parametrize("scratch", [False, True])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(scratch, data, tmp_path, monkeypatch):
    def final_weights(name, **options):
        train("fire", data, tmp_path / name, scratch=scratch, **QUICK, **options)
        return torch.load(tmp_path / name / "state.pt")["state"][1]["erh.0.elastic.deform.weight"]

    def interrupted(self, loss, step, progress, sound=optimiser.Optimiser.step):
        if step == 2:
            raise KeyboardInterrupt
        return sound(self, loss, step, progress)

    unbroken = final_weights("unbroken")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optimiser.Optimiser, "step", interrupted)
        final_weights("broken")
    assert json.loads((tmp_path / "broken/run.json").read_text())["step"] == 2
    assert torch.equal(final_weights("broken"), unbroken)
    assert not torch.equal(final_weights("other", seed=1), unbroken)


def test_the_best_weights_are_kept_in_half_precision(data, tmp_path, monkeypatch):
    scores, written = iter([0.3, 0.2, 0.7, 0.4, 0.5]), []
    monkeypatch.setattr("alight.validation.metrics.detection.DetectionMetric.score", lambda *_: next(scores))
    monkeypatch.setattr(
        trainer, "write_checkpoint", lambda *a, write=trainer.write_checkpoint: written.append(write(*a))
    )
    path, best = train("fire", data, tmp_path / "run", **QUICK)
    assert (best.epoch, best.score, len(written)) == (1, 0.7, 2)
    assert safetensors.torch.load_file(path)["classes.0.weight"].dtype == torch.float16
    assert load_model("fire", path).settings["classes"] == ["buoy", "구명정"]


def test_the_time_budget_ends_the_schedule(data, tmp_path, monkeypatch):
    ticks = iter(range(0, 10**6, 20))
    monkeypatch.setattr(trainer, "monotonic", lambda: next(ticks))
    train("fire", data, tmp_path / "run", minutes=1, batch_size=2, device="cpu")
    run = json.loads((tmp_path / "run/run.json").read_text())
    assert (run["step"], run["finished"]) == (3, True)


def test_another_run_or_folder_is_never_replaced(data, tmp_path):
    train("fire", data, tmp_path / "run", **QUICK | {"epochs": 1})
    before = contents(tmp_path)
    with pytest.raises(AlightError, match="differs in: epochs"):
        train("fire", data, tmp_path / "run", **QUICK)
    with pytest.raises(AlightError, match="is not a training run"):
        train("fire", data, tmp_path, **QUICK)
    assert contents(tmp_path) == before


def test_a_finished_run_answers_for_its_own_data_alone(tmp_path):
    data, options = data_set(tmp_path, 5), QUICK | {"epochs": 1}
    first = train("fire", data, tmp_path / "run", **options)
    (tmp_path / "run/state.pt").unlink()
    assert train("fire", data, tmp_path / "run", **options) == first
    assert not (tmp_path / "run/state.pt").exists()
    for changed, content in [
        ("data.yaml", b"names: [a, b]"),
        ("images/train/1.png", (data / "images/train/2.png").read_bytes()),
    ]:
        sound = (data / changed).read_bytes()
        (data / changed).write_bytes(content)
        with pytest.raises(AlightError, match="differs in: data"):
            train("fire", data, tmp_path / "run", **options)
        (data / changed).write_bytes(sound)


def test_bad_data_is_refused_before_the_run_begins(tmp_path):
    data = data_set(tmp_path, 5)
    (data / "images/val/0.png").write_bytes(b"")
    with pytest.raises(AlightError, match=r"Cannot read the image .*0\.png"):
        train("fire", data, tmp_path / "run")
    (data / "labels/val/0.txt").write_text("")
    with pytest.raises(AlightError, match="No held-out image"):
        train("fire", data, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_divergence_is_an_error_and_leaves_sound_weights(data, tmp_path):
    with pytest.raises(AlightError, match="diverged"):
        train("fire", data, tmp_path / "run", learning_rate=1e4, **QUICK)
    assert load_model("fire", tmp_path / "run/best.safetensors").settings["classes"] == ["buoy", "구명정"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("hands", {}, "no recipe to train 'hands'. It trains: change, fire"),
        ("fire", {"minutes": 0}, "--minutes must be above 0"),
        ("fire", {"device": "abacus"}, "Cannot train on 'abacus'"),
        ("fire", {"weights": __file__}, "Cannot read .*test_train.py"),
        ("fire", {"weights": __file__, "scratch": True}, "not both"),
    ],
)
def test_bad_options_are_named(model, options, message, data, tmp_path):
    with pytest.raises(AlightError, match=message):
        train(model, data, tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())
