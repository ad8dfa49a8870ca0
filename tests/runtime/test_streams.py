"""Files and live sources through a model: nothing lost, the newest served, outages told, and Ctrl-C."""

import itertools
import json
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from alight.models.hands.drawn import drawn_hands
from alight.runtime import AlightError, load
from alight.runtime.video import Frame, Outage, Video, decoders, gstreamer, video_writer
from alight.runtime.video.ahead import ahead

from .. import own
from ..cameras import PASSWORD, HttpCamera, RtspCamera
from ..commands import alight
from .test_video import turned

NAMES = list(own.COLOURS)


@pytest.fixture(scope="module")
def model(classifier_export):
    return load(classifier_export.path, threads=1)


@pytest.fixture
def camera():
    yield (camera := HttpCamera())
    camera.close()


@pytest.fixture
def rtsp():
    (camera := RtspCamera()).show("red")
    yield camera
    camera.cut()


@pytest.fixture
def jetson(monkeypatch):
    """The real GStreamer, with software elements in the place of NVIDIA's."""
    if not gstreamer.has("jpegdec"):
        pytest.skip("GStreamer's base and good plugins are not installed")
    monkeypatch.setattr(decoders, "is_jetson", lambda: True)
    monkeypatch.setattr(gstreamer, "HARDWARE_DECODER", "jpegdec")
    monkeypatch.setattr(gstreamer, "CONVERTER", "videoconvert")
    monkeypatch.setattr(gstreamer, "CSI_CAMERA", "videotestsrc is-live=1 pattern={sensor} ! video/x-raw")


def clip(path, count=30):
    with video_writer(path, 25) as append:
        for index in range(count):
            append(np.full((48, 64, 3), own.COLOURS[NAMES[index % 3]], np.uint8))
    return path


def until(results, test, seconds=60):
    deadline = time.monotonic() + seconds
    return next(result for result in results if test(result) or time.monotonic() > deadline)


def started(*arguments):
    command = [Path(sys.executable).with_name("alight"), "run", *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_file_loses_no_frame_to_a_slow_reader(model, tmp_path):
    found = [(time.sleep(0.005), (r.frame, r.label, r.dropped))[1] for r in model.stream(clip(tmp_path / "clip.avi"))]
    assert found == [(index, NAMES[index % 3], 0) for index in range(30)]


@pytest.mark.parametrize("given", [None, own.photo("red"), own.photo("red")[..., 0]])
def test_one_image_is_no_stream(given, model):
    with pytest.raises(AlightError, match="For one image"):
        model.stream(given)


def test_decoding_runs_ahead_but_not_far_and_ends_with_its_reader():
    made, third = [], threading.Event()

    def make(_):
        for index in itertools.count():
            made.append(index)
            if index == 3:
                third.set()
            yield index

    threads, items = threading.active_count(), ahead(make, 2)
    assert next(items) == 0 and third.wait(30)
    items.close()
    assert made == [0, 1, 2, 3] and threading.active_count() <= threads


def test_a_live_source_serves_the_newest_frame_and_counts_the_rest(model, camera):
    results = model.stream(camera.url)
    first, camera.colour, sent = next(results), "green", camera.sent
    while camera.sent < sent + 100:
        time.sleep(0.05)
    second = next(results)
    assert (first.label, second.label) == ("red", "green")
    assert second.dropped == second.frame - first.frame - 1 > 50


@pytest.mark.parametrize("failure", ["cut", "frozen"])
def test_an_outage_is_told_at_once_and_the_camera_reconnected(failure, model, camera, monkeypatch, caplog):
    monkeypatch.setattr(decoders, "PATIENCE", 1.0)
    outages = []

    def restore(outage):
        outages.append(outage)
        camera.colour = "blue"

    results = model.stream(camera.url, on_outage=restore)
    assert next(results).label == "red"
    camera.colour = failure
    back = until(results, lambda result: result.label != "red")
    assert (back.label, len(outages), next(results).outage) == ("blue", 1, 0) and back.outage > 0
    assert "Outage" in caplog.text and PASSWORD not in caplog.text + repr(outages)


def test_a_url_is_a_file_only_if_its_server_states_a_length(model, camera, tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.ts"), cv2.VideoWriter.fourcc(*"mpg2"), 25, (64, 48))
    for index in range(60):
        writer.write(own.photo("red", index, (64, 48)))
    writer.release()
    whole, root = clip(tmp_path / "clip.mkv", 90).read_bytes(), camera.url.removesuffix("/video")
    camera.files = {
        "/a.ts": (tmp_path / "clip.ts").read_bytes(),
        "/live.mkv": whole,
        "/cut.mkv": whole[: len(whole) // 2],
    }
    assert [result.frame for result in model.stream(f"{root}/a.ts")] == list(range(60))
    assert any(isinstance(event, Outage) for event in Video(f"{root}/live.mkv").events())
    with pytest.raises(AlightError, match="broke off"):
        list(model.stream(f"{root}/cut.mkv?token=1"))


def test_a_stream_that_is_read_late_starts_with_a_new_frame(model, camera):
    results = model.stream(camera.url)
    camera.colour = "green"
    time.sleep(1.2)
    assert next(results).label == "green"


def test_a_failed_recording_is_an_error_and_replaces_nothing(classifier_export, tmp_path):
    (tmp_path / "seen.mp4").write_text("earlier")
    command = "run", classifier_export.path, clip(tmp_path / "clip.avi", 300), "--save", tmp_path / "seen.mp4"
    done = alight(*command, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert "disk full" in done.stderr and (tmp_path / "seen.mp4").read_text() == "earlier"


@pytest.mark.parametrize(
    "words", ["run URL BUNDLE", "run BUNDLE BARE", "validate BUNDLE URL", "URL", "run BUNDLE . --save URL"]
)
def test_a_misplaced_url_shows_no_password(words, classifier_export, tmp_path):
    bare = f"admin:{PASSWORD}@127.0.0.1:1/main"
    known = {"URL": f"rtsp://{bare}", "BARE": bare, "BUNDLE": classifier_export.path}
    own.save(tmp_path / "a.png", own.photo("red"))
    done = alight(*(known.get(word, word) for word in words.split()), status=2, cwd=tmp_path)
    assert PASSWORD not in done.stderr + done.stdout and len(list(tmp_path.iterdir())) == 1


def test_without_reconnection_an_outage_is_an_error(model, camera):
    results = model.stream(camera.url, reconnect=False)
    next(results)
    camera.colour = "cut"
    with pytest.raises(AlightError, match=r"http://127\.0\.0\.1:\d+/video broke off"):
        list(results)


@pytest.mark.parametrize(
    ("gap", "searches"), [({}, 1), ({"outage": 2.0}, 2), ({"dropped": 99}, 2), ({"dropped": 2}, 1)]
)
def test_tracking_starts_afresh_after_a_gap(gap, searches, hands_bundle, monkeypatch):
    class Replayed:
        rate = 25

        def events(self):
            yield from [Frame(drawn_hands()[0], 0), Frame(drawn_hands()[0], 0, **gap)]  # with one timestamp

    hands, calls = load(hands_bundle, max_hands=1), []
    search = hands.task.search
    monkeypatch.setattr(hands.task, "search", lambda *given: (calls.append(1), search(*given))[1])
    assert [len(result) for _, result in hands.follow(Replayed())] == [1, 1] and len(calls) == searches


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_leaves_a_playable_video_and_whole_lines(number, classifier_export, camera, tmp_path):
    process = started(classifier_export.path, camera.url, "--save", tmp_path / "seen.mp4")
    lines = [process.stdout.readline() for _ in range(10)]
    process.send_signal(number)
    lines += process.stdout.readlines()
    assert process.wait() == 128 + number and "Traceback" not in process.stderr.read()
    assert all(line.endswith("\n") and json.loads(line)["labels"][0] == "red" for line in lines)
    assert len(list(Video(tmp_path / "seen.mp4"))) - len(lines) in (0, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["seen.mp4"]


def test_ctrl_c_waits_for_a_line_that_is_longer_than_the_pipe():
    code = "from alight.cli.display import whole_line; whole_line('x' * 10**6)"
    process = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    first = process.stdout.read(10)
    process.send_signal(signal.SIGINT)
    assert len(first + process.stdout.read()) == 10**6 + 1 and process.wait() != 0


@pytest.mark.parametrize("scheme", ["http://", "rtsp://", "RTSP://", "rtsp:/"])
def test_a_camera_that_cannot_be_opened_shows_no_password(scheme, classifier_export, camera):
    camera.colour = "cut"
    done = alight("run", classifier_export.path, camera.url.replace("http://", scheme), status=2)
    assert "127.0.0.1" in done.stderr and PASSWORD not in done.stderr + done.stdout


@pytest.mark.slow
def test_rtsp_that_is_cut_and_restored(classifier_export, rtsp):
    process = started(classifier_export.path, rtsp.url)
    lines = map(json.loads, process.stdout)
    assert next(lines)["labels"][0] == "red"
    rtsp.cut()
    assert until(lines, lambda line: "labels" not in line)["event"] == "outage"
    rtsp.show("green")
    back = next(lines)
    process.send_signal(signal.SIGINT)
    assert (back["labels"][0], back["source"]) == ("green", f"rtsp://127.0.0.1:{rtsp.port}/main") and back["outage"] > 0
    assert PASSWORD not in "".join(process.communicate())
    wrong = alight("run", classifier_export.path, rtsp.url.replace(PASSWORD, "m1stak3n"), status=2)
    assert "m1stak3n" not in wrong.stderr


@pytest.mark.slow
def test_rtsp_through_gstreamer(jetson, rtsp, caplog):
    events = Video(rtsp.url).events()
    assert next(events).pixels.mean((0, 1)).argmax() == 0
    rtsp.cut()
    assert isinstance(until(events, lambda event: isinstance(event, Outage)), Outage)
    rtsp.show("blue")
    assert next(events).pixels.mean((0, 1)).argmax() == 2 and "CPU decodes" not in caplog.text


@pytest.mark.parametrize("quarter_turns", [0, 1, 3])
def test_a_file_through_gstreamer(quarter_turns, jetson, tmp_path, caplog):
    frames = np.zeros((12, 48, 66, 3), np.uint8)
    frames[:, :24, :32, 0] = np.arange(12)[:, None, None] * 10 + 140
    writer = cv2.VideoWriter(str(path := tmp_path / "a ! b.mov"), cv2.VideoWriter.fourcc(*"jpeg"), 25, (66, 48))
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    found = np.array(list(Video(turned(path, quarter_turns))), float)
    assert np.abs(found - np.rot90(frames, -quarter_turns, (1, 2))).mean((1, 2, 3)).max() < 3
    assert "CPU decodes" not in caplog.text


def test_what_the_hardware_decoder_refuses_goes_to_the_cpu_and_says_so(jetson, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(gstreamer, "CONVERTER", "audioconvert")
    assert len(list(Video(clip(tmp_path / "clip.avi")))) == 30 and "CPU decodes" in caplog.text


def test_a_csi_camera_in_its_mode(jetson):
    video = Video("csi://5/64x48@50")  # the stand-in's fifth pattern is green
    frame = next(iter(video))
    assert (frame.shape, video.rate, frame.mean((0, 1)).argmax()) == ((48, 64, 3), 50, 1)
    with pytest.raises(AlightError, match="named as csi://0"):
        Video("csi://0 ! filesink location=x")


def test_nothing_can_follow_a_camera(classifier_export, tmp_path):
    done = alight("run", classifier_export.path, "csi://0", clip(tmp_path / "clip.avi"), status=2)
    assert "never ends" in done.stderr


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
def test_eight_threads_get_the_single_threaded_answers(backend, hands_bundle):
    hands = load(hands_bundle, backend, threads=1)

    def work(seed):
        frames = [np.roll(drawn_hands()[0], 4 * seed + 3 * step, axis=1) for step in range(4)]
        return [result.landmarks for result in (*hands.stream(frames), hands(frames[0]))]

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(work, range(8))), list(map(work, range(8))))


@pytest.mark.slow
def test_memory_is_flat_over_20000_frames(hands_bundle, tmp_path):
    frame = cv2.resize(drawn_hands()[0], (160, 160))
    with video_writer(tmp_path / "long.mp4", 25) as append:
        for _ in range(20_100):
            append(frame)
    options = [hands_bundle, "--set", "max_hands=1"]
    process, held = started(*options, tmp_path / "long.mp4", "--save", tmp_path / "out.avi", "--threads", 1), {}
    for count, line in enumerate(process.stdout):
        if count in (2000, 19_800):
            held[count] = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096
        assert json.loads(line)["frame"] == count
    assert process.wait() == 0 and count == 20_099
    assert held[19_800] - held[2000] < 4e6  # the recording's index takes some 30 bytes a frame
