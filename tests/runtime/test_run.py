"""Running over files and folders, and saving what is drawn."""

import numpy as np
import pytest
from alight.models.hands.drawn import drawn_hands
from alight.runtime import AlightError, load
from alight.runtime.images import as_rgb, write_image
from alight.runtime.run import run
from alight.runtime.video import Video, video_writer

from .. import tiny
from ..bundles import contents

HAND = drawn_hands()[0]


@pytest.fixture(scope="module")
def model(hands_bundle):
    return load(hands_bundle)


def test_a_folder_of_photos_and_videos(model, tmp_path):
    write_image(tmp_path / "in/a/hand.png", HAND)
    write_image(tmp_path / "in/b/hand.bmp", HAND)
    with video_writer(tmp_path / "in/clip.mp4", 25) as append:
        for shift in range(0, 40, 10):
            append(np.roll(HAND, shift, axis=1))

    answers = list(run(model, [tmp_path / "in"], tmp_path / "out"))
    assert [answer.frame for answer in answers] == [None, None, 0, 1, 2, 3]
    centres = [answer.result.landmarks[0, :, 0].mean() for answer in answers]
    np.testing.assert_allclose(np.subtract(centres, centres[0]), [0, 0, 0, 10, 20, 30], atol=5)
    assert sorted(map(str, contents(tmp_path / "out"))) == ["a/hand.png", "b/hand.bmp.jpg", "clip.mp4"]
    assert len(list(Video(tmp_path / "out/clip.mp4"))) == 4
    x, y = np.rint(answers[0].result.landmarks[0, 8, :2]).astype(int)
    assert as_rgb(tmp_path / "out/a/hand.png")[y, x].tolist() == [255, 255, 255]


def test_inputs_of_one_name_are_saved_apart(model, tmp_path):
    inputs = [tmp_path / "a/hand.png", tmp_path / "b/hand.png", tmp_path / "c/HAND.png"]
    for path in inputs:
        write_image(path, HAND)
    list(run(model, inputs, tmp_path / "out"))
    assert sorted(map(str, contents(tmp_path / "out"))) == ["HAND-3.png", "hand-2.png", "hand.png"]


def test_an_input_is_never_overwritten(model, tmp_path):
    write_image(tmp_path / "hand.png", HAND)
    for save in (tmp_path, tmp_path / "hand.png"):
        with pytest.raises(AlightError, match="would replace the input"):
            list(run(model, [tmp_path / "hand.png"], save))
    np.testing.assert_array_equal(as_rgb(tmp_path / "hand.png"), HAND)


def test_a_bad_file_fails_the_run_once_the_others_are_done(model, tmp_path):
    (tmp_path / "a.jpg").touch()
    write_image(tmp_path / "b.jpg", HAND)
    answers = run(model, [tmp_path])
    assert len(next(answers).result) == 1
    with pytest.raises(AlightError, match=r"1 of 2 inputs failed.*a\.jpg"):
        next(answers)


def test_a_users_model_runs_on_arrays_and_saves_arrays(tiny_export, tiny_data, tmp_path):
    list(run(load(tiny_export.path, precision="fp32"), [tiny_data / "000.npy"], tmp_path / "out.npz"))
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["map"], tiny.answers(tiny.sample(1))["map"], atol=1e-4)


def test_a_path_with_a_pictures_ending_is_a_file_and_any_other_a_folder(model, tmp_path):
    write_image(tmp_path / "hand.png", HAND)
    list(run(model, [tmp_path / "hand.png"], tmp_path / "run_v1.2"))
    assert (tmp_path / "run_v1.2/hand.png").is_file()
    with pytest.raises(AlightError, match="give a folder"):
        list(run(model, [tmp_path / "hand.png"] * 2, tmp_path / "out.jpg"))
