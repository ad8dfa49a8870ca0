import os
import struct
from pathlib import Path

import numpy as np
import pytest
from alight.runtime import AlightError
from alight.runtime.video import Video, video_writer, without_secrets

COLOURS = [(200, 20 + 5 * index, 60) for index in range(40)]


def write(path, colours=COLOURS):
    with video_writer(path, 25) as append:
        for colour in colours:
            append(np.full((48, 64, 3), colour, np.uint8))
    return path


@pytest.mark.parametrize("name", ["clip.mp4", "영상 %d.AVI", "12:30:00.mkv"])
def test_frames_come_back_in_order_as_rgb(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = Video(write(Path(name)))
    assert (video.rate, video.length) == (25, 40)
    np.testing.assert_allclose([frame.mean((0, 1)) for frame in video], COLOURS, atol=6)


@pytest.mark.parametrize(("name", "share"), [("clip.avi", 0.88), ("clip.mkv", 0.4), ("clip.mkv", 0.93)])
def test_a_cut_video_does_not_look_like_a_short_one(name, share, tmp_path):
    path = write(tmp_path / name, COLOURS * 4)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(AlightError, match="broke off after"):
        list(Video(path))


def test_a_missing_or_damaged_video_is_named(tmp_path):
    with pytest.raises(AlightError, match="no video at"):
        Video(tmp_path / "clip.mp4")
    (tmp_path / "clip.mp4").write_text("not a video")
    with pytest.raises(AlightError, match="Cannot open"):
        Video(tmp_path / "clip.mp4")


def test_a_path_that_would_crash_opencv_is_refused(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    with pytest.raises(AlightError, match="valid UTF-8"):
        write(folder / "clip.mp4")
    with pytest.raises(AlightError, match="valid UTF-8"):
        Video(write(tmp_path / "clip.mp4").rename(folder / "clip.mp4"))


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_an_interrupted_recording_keeps_its_frames(interruption, tmp_path):
    def until_interrupted():
        yield from COLOURS[:7]
        raise interruption

    with pytest.raises(interruption):
        write(tmp_path / "clip.mp4", until_interrupted())
    assert len(list(Video(tmp_path / "clip.mp4"))) == 7


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:pa/s@s@cam:554/main", "rtsp://cam:554/main"),
        ("rtsp://cam/user=admin&password=secret&channel=1", "rtsp://cam/…"),
        ("http://cam/video/v.cgi?user=a&pwd=secret", "http://cam/video/…"),
        ("http://cam?pwd=se@cret", "http://…"),
        ("clips/a=b@c.mp4", "clips/a=b@c.mp4"),
    ],
)
def test_no_form_of_password_stays_in_a_sources_name(source, shown):
    assert without_secrets(source) == shown


def turned(path, quarter_turns):
    """As a phone marks a clip: by the matrix in its track's header."""
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][quarter_turns]
    content = bytearray(path.read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    path.write_bytes(content)
    return path


def write_marked(path):
    """Black, but for its top left quarter."""
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[:24, :32] = 255
    with video_writer(path, 25) as append:
        append(frame)
    return frame


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_phones_clip_comes_upright(quarter_turns, tmp_path):
    frame = write_marked(tmp_path / "clip.mov")
    (found,) = Video(turned(tmp_path / "clip.mov", quarter_turns))
    np.testing.assert_array_equal(found > 127, np.rot90(frame, -quarter_turns) > 127)


def test_frames_of_another_size_are_not_lost_from_a_recording(tmp_path):
    with video_writer(tmp_path / "clip.mp4", 25) as append:
        for size in [(48, 64), (96, 32), (48, 64)]:
            append(np.zeros((*size, 3), np.uint8))
    assert len(list(Video(tmp_path / "clip.mp4"))) == 3
