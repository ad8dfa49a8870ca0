"""The focus networks: the authors' files and pictures, the folding, the shipped weights and the recipe."""

import csv

import cv2
import numpy as np
import onnx
import pytest
import scipy.io
import skimage.data
import torch
from alight.export import export
from alight.models import load_model
from alight.models.focus.model import WEIGHTS, read_network
from alight.runtime import AlightError, load
from alight.runtime.images import as_rgb, write_image
from alight.runtime.tasks.focus.task import grey_of
from alight.training import train
from alight.validation.metrics.focus import edge_preservation
from scipy.signal import correlate2d

from ..conftest import labelled_data


def lytro(number):
    return [as_rgb(labelled_data("focus") / f"lytro/lytro-{number:02}-{letter}.jpg") for letter in "AB"]


def quality(shots, fused):
    return edge_preservation([grey_of(shot, 8) for shot in shots], grey_of(fused, 8))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_authors_model_gives_their_pictures_and_their_scores(number):
    folder = labelled_data("focus")
    published = as_rgb(folder / f"published_cnn/lytro-{number:02}.png")
    scores = list(csv.DictReader((folder / "published_cnn/metrics.csv").read_text().splitlines()))
    spec = load_model("focus", folder / "authors_slim.mat")
    assert cv2.PSNR(spec.task_on(spec.sessions)(lytro(number)).image, published) > 45
    assert quality(lytro(number), published) == pytest.approx(float(scores[number - 1]["Q_ABF"]), abs=2e-5)


def test_a_full_matlab_file_is_read_column_by_column(tmp_path):
    random = np.random.default_rng(0)
    shapes = {"b1_1": (9, 2), "b1_2": (2, 9, 3), "b1_3": (3, 9, 4), "feature": (8, 64, 5), "output": (5, 1, 2)}
    stored = {f"weights_{name}": random.normal(size=shape) for name, shape in shapes.items()}
    stored |= {f"biases_{name}": random.normal(size=(shape[-1], 1)) for name, shape in shapes.items()}
    scipy.io.savemat(tmp_path / "cnnmodel.mat", stored)

    def layer(maps, name, side, mode):
        kernels = stored[f"weights_{name}"].reshape(len(maps), side * side, -1).transpose(2, 0, 1)
        squares = ([flat.reshape(side, side, order="F") for flat in row] for row in kernels)
        return np.array([sum(map(correlate2d, maps, row, [mode] * len(maps))) for row in squares])

    def branch(maps):
        for name in ("b1_1", "b1_2", "b1_3"):
            maps = (layer(maps, name, 3, "same") + stored[f"biases_{name}"][..., None]).clip(0)
            maps = maps.reshape(3, 8, 2, 8, 2).max((2, 4)) if name == "b1_2" else maps
        return maps

    patches = random.random((2, 1, 16, 16))
    hidden = layer(np.concatenate([branch(patch) for patch in patches]), "feature", 8, "valid")
    terms = read_network(tmp_path / "cnnmodel.mat")(torch.tensor(patches).float())
    expected = np.diff(layer(hidden, "output", 1, "valid").ravel())[0]
    assert (terms[0, 0] + terms[1, 1]).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("content", "cause"), [(None, "it has no 'weights_b1_1'"), (b"text", "as a MATLAB file")])
def test_another_matlab_file_is_refused(tmp_path, content, cause):
    path = tmp_path / "other.mat"
    path.write_bytes(content) if content else scipy.io.savemat(path, {"x": np.ones(3)})
    with pytest.raises(AlightError, match=cause):
        load_model("focus", path)


def test_the_network_has_the_published_size_and_folds_exactly():
    network, grey = (
        read_network(WEIGHTS),
        torch.tensor(skimage.data.camera()[100:131, 200:233] / 255).float()[None, None],
    )
    assert round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 2) == 8.76
    with torch.no_grad():
        torch.testing.assert_close(network.folded()(grey), network(grey), rtol=1e-4, atol=1e-2)


def test_export_merges_the_wide_layer_away(tmp_path):
    path, _ = export("focus", tmp_path / "focus.alight", size=64, targets=["cpu"], precision="fp32")
    weights = onnx.load(path / "cpu/sharpness.fp32.onnx").graph.initializer
    assert round(sum(np.prod(tensor.dims) for tensor in weights) / 1e6, 2) == 0.40


@pytest.mark.parametrize("name", ["focus-lite", pytest.param("focus", marks=pytest.mark.slow)])
def test_the_default_bundles_reach_the_published_quality(name, lite_bundle, tmp_path):
    pairs = [lytro(number) for number in range(1, 11)]
    bundle = lite_bundle if name == "focus-lite" else export(name, tmp_path / "focus.alight").path
    for backend in ("litert", "onnxruntime"):
        model = load(bundle, backend, precision="int8")
        assert np.mean([quality(shots, model(*shots).image) for shots in pairs]) >= 0.749


def test_training_from_scratch_learns_which_photo_is_sharp(tmp_path):
    for name in ("camera", "gravel", "grass", "brick"):
        write_image(tmp_path / f"photos/{name}.png", getattr(skimage.data, name)()[:200, :200])
    weights, _ = train("focus-lite", tmp_path / "photos", tmp_path / "run", scratch=True, epochs=20)
    spec, sharp = load_model("focus-lite", weights), skimage.data.chelsea()
    blurred = cv2.GaussianBlur(sharp, (0, 0), 2)
    assert spec.task_on(spec.sessions)([sharp, blurred]).weights[0].mean() > 0.9
    assert spec.task_on(spec.sessions)([blurred, sharp]).weights[0].mean() < 0.1
