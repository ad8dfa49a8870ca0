"""The shipped `fire` weights, from PyTorch to each backend."""

import numpy as np
import pytest
import safetensors.torch
import torch
from alight.export import export
from alight.models import load_model
from alight.models.fire.drawn import drawn_fire
from alight.models.fire.model import WEIGHTS
from alight.runtime import AlightError, Bundle, load
from alight.runtime.networks import open_variant
from alight.validation.data import read_data
from alight.validation.metrics import metric_for

from ..export.harness import highest_rank, operators

PICTURES = [drawn_fire((700, 300), seed=2), drawn_fire((333, 500), seed=3)]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return Bundle.open(export("fire", tmp_path_factory.mktemp("fire")).path)


def sessions(bundle, name):
    return open_variant(next(item for item in bundle.manifest.variants if item.name == name), bundle.read, 1)


def test_each_levels_offsets_matter_far_more_than_parity_allows():
    """With offsets of zero, the tests below would check a plain convolution."""
    network = load_model("fire").networks["detector"]
    for head in network.module.erh:
        before = network.session(network.example)["logits"]
        head.elastic.deform.register_forward_pre_hook(lambda _, inputs: (inputs[0], inputs[1] * 0, inputs[2]))
        assert np.abs(network.session(network.example)["logits"] - before).max() > 0.1


@pytest.mark.parametrize("name", ["mobile/fp32", "mobile/fp32+kernel", "cpu/fp32+kernel"])
def test_float_gives_pytorchs_detections(name, bundle):
    spec = load_model("fire")
    for picture in PICTURES:
        found, expected = (spec.task_on(engine)([picture]) for engine in (sessions(bundle, name), spec.sessions))
        assert found.classes.tolist() == expected.classes.tolist() != []
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.01)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)


def test_the_default_finds_the_drawn_flames_and_draws_them(bundle):
    model, picture = load(bundle.path), drawn_fire((1000, 1000), seed=4)
    found = model(picture)
    x1, y1, x2, y2 = np.rint(found.boxes[found.classes == found.names.index("fire")][0]).astype(int)
    np.testing.assert_allclose([x1, y1, x2, y2], [350, 600, 650, 820], atol=70)
    assert model.draw(found, picture)[y2, (x1 + x2) // 2].tolist() == [230, 50, 20]


def test_the_phones_file_has_only_builtin_operators_and_four_dimensions(bundle):
    found = operators(content := bundle.read("mobile/detector.int8.tflite"))
    assert found["GATHER"] and "CUSTOM" not in found
    assert highest_rank(content) == 4


def test_the_input_size_is_chosen_at_export(tmp_path):
    model = load(export("fire", tmp_path, size=(416, 256), targets=["mobile"]).path)
    assert model.bundle.manifest.signatures["detector"].inputs["image"].shape == [1, 256, 416, 3]
    assert 0 in model(PICTURES[0]).classes
    with pytest.raises(AlightError, match="multiple of 32"):
        export("fire", tmp_path, size=300)
    with pytest.raises(AlightError, match="hands has a fixed input size"):
        export("hands", tmp_path, size=320)


def test_a_checkpoint_that_does_not_fit_is_named(tmp_path):
    state, path = safetensors.torch.load_file(WEIGHTS), tmp_path / "other.safetensors"
    for metadata, message in [
        ({"alight": "1", "classes": '["a", "b", "c"]'}, r"other\.safetensors has 2 classes, and names 3"),
        ({"alight": "1", "classes": "fire"}, r"other\.safetensors does not name its classes"),
        ({"alight": "2"}, "upgrade Alight"),
    ]:
        safetensors.torch.save_file(state, path, metadata)
        with pytest.raises(AlightError, match=message):
            load_model("fire", path)
    for change, message in [(torch.full((27,), torch.nan), "holds NaN in"), (torch.zeros(18), "does not fit PDENet")]:
        safetensors.torch.save_file(state | {"erh.0.elastic.steer.bias": change}, path)
        with pytest.raises(AlightError, match=rf"other\.safetensors {message}(?s:.*)erh\.0\.elastic\.steer\.bias"):
            load_model("fire", path)


@pytest.mark.slow
def test_accuracy_on_photos_that_training_and_calibration_never_saw(bundle, fire_data):
    metric = metric_for("detection", bundle.manifest.settings)
    examples = read_data(fire_data / "images/val", metric)

    def map50(name):
        task = metric.task_on(sessions(bundle, name))
        results = [task(task.prepare(example.inputs)) for example in examples]
        return metric.figures([metric.record(r, r, e.label) for r, e in zip(results, examples, strict=True)])["mAP50"]

    exact = map50("mobile/fp32+kernel")
    for name in ("mobile/int8", "mobile/int8+kernel", "cpu/int8+kernel"):
        assert map50(name) >= max(exact - 0.01, 0.421 + 0.026)
