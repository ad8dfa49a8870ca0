"""The default INT8 bundles on labelled photos and on a clip, none of which their plans have seen."""

import json

import numpy as np
import pytest
from alight.export import export
from alight.models import load_model
from alight.runtime import load
from alight.runtime.images import as_rgb

pytestmark = pytest.mark.parametrize("backend", ["litert", "onnxruntime"])


@pytest.fixture(scope="module", params=["hands", "blazehand"])
def bundle(request, hand_data, tmp_path_factory):
    if request.param == "hands":
        return request.getfixturevalue("hands_bundle")
    return export("blazehand", tmp_path_factory.mktemp("blazehand"), weights=hand_data / "weights").path


def fingertip_errors(model, folder):
    """Of each labelled hand that is found."""
    labels = json.loads((folder / "keypoints.json").read_text())
    files, errors = {image["id"]: image["file_name"] for image in labels["images"]}, []
    for annotation in labels["annotations"]:
        tips = np.reshape(annotation["keypoints"], (21, 3))[[4, 8], :2]
        if len(hands := model(folder / files[annotation["image_id"]])):
            errors.append(np.linalg.norm(hands.landmarks[:, [4, 8], :2] - tips, axis=2).mean(1).min())
    return errors


def test_int8_keeps_the_fingertip_error_and_the_hands(bundle, backend, hand_data):
    exact, int8 = (fingertip_errors(load(bundle, backend, precision=p), hand_data / "val") for p in ("fp32", "int8"))
    assert len(exact) >= 88
    assert len(int8) >= len(exact) - 2
    assert np.mean(int8) <= 1.05 * np.mean(exact)


def test_int8_tracks_the_clip(bundle, backend, hand_data):
    reference = np.array(json.loads((hand_data / "video/asl_hand.full.json").read_text()))
    results = load(bundle, backend, precision="int8").stream(hand_data / "video/asl_hand.25fps.mp4")
    found = np.concatenate([hands.landmarks for hands in results])
    assert found.shape == reference.shape
    assert np.linalg.norm(found[..., :2] - reference[..., :2], axis=2).mean(1).max() <= 30


def test_float_matches_pytorch_on_a_photo(bundle, backend, hand_data):
    model, photo = load(bundle, backend, precision="fp32"), as_rgb(hand_data / "reference/hands.jpg")
    spec = load_model(model.bundle.manifest.model)
    expected = spec.task_on(spec.sessions)([photo])
    assert len(expected) == 2
    np.testing.assert_allclose(model(photo).landmarks, expected.landmarks, atol=0.01)
