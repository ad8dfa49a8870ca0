import numpy as np
import pytest
from alight.runtime import AlightError
from alight.runtime.video import Video, video_writer

COLOURS = [(200, 20 + 5 * index, 60) for index in range(40)]


def write(path, colours=COLOURS):
    with video_writer(path, 25) as append:
        for colour in colours:
            append(np.full((48, 64, 3), colour, np.uint8))
    return path


@pytest.mark.parametrize("name", ["clip.mp4", "영상 %d.AVI"])
def test_frames_come_back_in_order_as_rgb(name, tmp_path):
    video = Video(write(tmp_path / name))
    assert (video.rate, video.length) == (25, 40)
    np.testing.assert_allclose([frame.mean((0, 1)) for frame in video], COLOURS, atol=6)


def test_a_cut_video_does_not_look_like_a_short_one(tmp_path):
    path = write(tmp_path / "clip.avi")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(AlightError, match="broke off after"):
        list(Video(path))


def test_a_missing_or_damaged_video_is_named(tmp_path):
    with pytest.raises(AlightError, match="no video at"):
        Video(tmp_path / "clip.mp4")
    (tmp_path / "clip.mp4").write_text("not a video")
    with pytest.raises(AlightError, match="Cannot open"):
        Video(tmp_path / "clip.mp4")


def test_an_interrupted_recording_keeps_its_frames(tmp_path):
    def until_interrupted():
        yield from COLOURS[:7]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "clip.mp4", until_interrupted())
    assert len(list(Video(tmp_path / "clip.mp4"))) == 7
