"""The PyTorch networks beside Google's own files, and the float exports beside PyTorch: all to 0.01 px."""

import cv2
import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from alight.models import load_model
from alight.models.blazehand.network import BlazeHand
from alight.models.hands.drawn import drawn_hand
from alight.models.hands.weights import LANDMARKS_224, PALM
from alight.runtime import load

PIXEL = 0.01
PICTURES = [drawn_hand((500, 380), turn, (200, 160, 130), (40, 90, 60), turn > 0) for turn in (-70, 5, 130)]


def googles(content, pixels):
    """The file's outputs in its own order."""
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], pixels.astype(np.float32) / 255)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def check_landmarks(network, content, size):
    for picture in PICTURES:
        pixels = cv2.resize(picture, (size, size))[None]
        landmarks, flag, handedness = googles(content, pixels)[:3]
        found = network.session({"image": pixels})
        np.testing.assert_allclose(found["landmarks"].ravel() * size, landmarks.ravel(), atol=PIXEL)
        np.testing.assert_allclose([found["flag"], found["handedness"]], [flag.ravel(), handedness.ravel()], atol=1e-4)


@pytest.fixture(scope="module")
def hands():
    return load_model("hands")


def test_the_palm_detector_matches_googles_file(hands):
    for picture in PICTURES:
        pixels = cv2.resize(picture, (192, 192))[None]
        boxes, logits = googles(PALM.read(), pixels)
        found = hands.networks["palm"].session({"image": pixels})
        np.testing.assert_allclose(found["boxes"], boxes, atol=PIXEL)
        np.testing.assert_allclose(found["logits"], logits[..., 0], atol=1e-3)


def test_the_newer_landmark_network_matches_googles_file(hands):
    check_landmarks(hands.networks["landmarks"], LANDMARKS_224.read(), 224)


def test_blazehand_matches_googles_file(hand_data):
    file = hand_data / "weights" / "hand_landmark.tflite"
    check_landmarks(load_model("blazehand", file).networks["landmarks"], file.read_bytes(), 256)


def test_blazehand_has_the_articles_size_and_takes_an_empty_batch():
    network = BlazeHand()
    assert sum(parameter.numel() for parameter in network.parameters()) == 2_013_857
    assert [tuple(output.shape) for output in network(torch.zeros(0, 3, 256, 256))] == [(0,), (0,), (0, 21, 3)]


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
def test_the_float_export_matches_pytorch_from_picture_to_landmarks(backend, hands, hands_bundle):
    model, original = load(hands_bundle, backend, precision="fp32"), hands.task_on(hands.sessions)
    for picture in PICTURES:
        expected = original([picture])
        assert len(expected) == 1
        np.testing.assert_allclose(model(picture).landmarks, expected.landmarks, atol=PIXEL)
