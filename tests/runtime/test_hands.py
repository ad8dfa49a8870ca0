"""The hand pipeline on drawn hands, whose place, turn and side are known."""

import numpy as np
import pytest
from alight.models.hands.drawn import drawn_hand
from alight.runtime import AlightError, load
from alight.runtime.samples import recording
from alight.runtime.tasks.hands import HandsTask
from alight.runtime.timing import Stopwatch

SKIN, WALL = (232, 180, 150), (90, 110, 130)
RIGHT = drawn_hand((400, 400), 0, SKIN, WALL)
EMPTY = np.full_like(RIGHT, WALL)
# Where the drawing puts the wrist and the five fingertips.
JOINTS, DRAWN = [0, 4, 8, 12, 16, 20], np.array([(200, 322), (304, 213), (265, 83), (210, 62), (158, 79), (114, 125)])


@pytest.fixture(scope="module", params=["litert", "onnxruntime"])
def model(request, hands_bundle):
    return load(hands_bundle, request.param, precision="int8")


def tracked(model, frames, **settings):
    """For each frame, the number of hands and whether the palm detector ran."""
    calls = []
    tracker = HandsTask(recording(model.task.sessions, calls), model.task.crop_size, **settings).tracker()
    for frame in frames:
        calls.clear()
        yield len(tracker([frame], Stopwatch())), any(call.network == "palm" for call in calls)


@pytest.mark.parametrize("padding", [((0, 0), (0, 0)), ((0, 0), (450, 50)), ((20, 400), (0, 0))])
def test_landmarks_are_in_the_pixels_of_square_wide_and_tall_images(padding, model):
    hands = model(np.pad(RIGHT, (*padding, (0, 0)), "edge"))
    assert hands.landmarks.shape == (1, 21, 3)
    assert np.linalg.norm(hands.landmarks[0, JOINTS, :2] - (padding[1][0], padding[0][0]) - DRAWN, axis=1).max() < 25
    assert list(hands.timings) == ["preprocess", "inference", "postprocess"]


def test_a_turned_hand_gives_turned_landmarks(model):
    x, y = model(np.rot90(RIGHT)).landmarks[0, JOINTS, :2].T
    assert np.linalg.norm(np.column_stack([400 - y, x]) - DRAWN, axis=1).max() < 25


def test_handedness_and_mirroring(model, hands_bundle):
    assert model(RIGHT).right[0] > 0.5 > model(RIGHT[:, ::-1]).right[0]
    assert load(hands_bundle, mirrored=True)(RIGHT[:, ::-1]).right[0] > 0.5


def test_no_hand_is_a_real_empty_result(model):
    for image in (EMPTY, np.zeros((1, 1, 3), np.uint8), np.zeros((3, 5000), np.uint8)):
        hands = model(image)
        assert (hands.landmarks.shape, hands.scores.shape, hands.right.shape) == ((0, 21, 3), (0,), (0,))


def test_max_hands(model, hands_bundle):
    pair = np.hstack([RIGHT, RIGHT[:, ::-1]])
    assert sorted(model(pair).landmarks[:, 0, 0] > 400) == [False, True]
    assert len(load(hands_bundle, max_hands=1)(pair)) == 1
    with pytest.raises(AlightError, match="max_hands must be"):
        load(hands_bundle, max_hands=0)


def test_bgr_arrays_give_the_same_hands(model, hands_bundle):
    opencvs = load(hands_bundle, model.backend, precision="int8", bgr=True)
    np.testing.assert_array_equal(opencvs(RIGHT[..., ::-1]).landmarks, model(RIGHT).landmarks)


@pytest.mark.parametrize("arrival", range(1, 7))
def test_a_second_hand_is_found_within_four_frames(arrival, model):
    frames = [np.hstack([RIGHT, EMPTY])] * arrival + [np.hstack([RIGHT, RIGHT[:, ::-1]])] * 7
    counts, searches = zip(*tracked(model, frames), strict=True)
    assert counts[:arrival] == (1,) * arrival
    assert counts[arrival + 4 :] == (2, 2, 2)
    assert sum(searches) <= 3


def test_a_hand_that_jumps_or_returns_is_found_in_the_same_frame(model):
    left, right, none = np.hstack([RIGHT, EMPTY]), np.hstack([EMPTY, RIGHT]), np.hstack([EMPTY, EMPTY])
    found = list(tracked(model, [left, left, right, none, left, RIGHT], max_hands=1))
    assert found == [(1, True), (1, False), (1, True), (0, True), (1, True), (1, True)]


def test_streams_are_lazy_and_share_no_state(model):
    def frames():
        yield RIGHT
        raise AssertionError("read ahead")

    first = next(model.stream(frames()))
    np.testing.assert_array_equal(next(model.stream(frames())).landmarks, first.landmarks)
    np.testing.assert_array_equal(model(RIGHT).landmarks, first.landmarks)
