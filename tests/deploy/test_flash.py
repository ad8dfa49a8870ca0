"""Flashing over SSH, to boards that are folders of this machine behind a real sshd."""

import hashlib
import io
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from alight.deploy import Flashed, connection, flash, job, rollback, status, wheels
from alight.deploy.board.home import slug
from alight.runtime import CheckFailed, load
from alight.runtime.video import video_writer

from .. import standins, tiny
from ..bundles import rewrite
from ..commands import alight

pytestmark = pytest.mark.slow


def id_of(bundle):
    return hashlib.sha256((bundle / "manifest.json").read_bytes()).hexdigest()


def flashed(bundle, name, host="plain", **options):
    outcome = flash(bundle, host, name=name, **options)[host]
    assert isinstance(outcome, Flashed), outcome
    return outcome


def serving(home, name, data, settings=None):
    """The id of the live release, once that has given the right answer with the board's own runtime."""
    live, sample = home / "live" / slug(name), min(data.iterdir())
    line = json.loads(
        subprocess.check_output([live / "alight", "run", live / "bundle", sample, "--json"], env=settings or {})
    )
    expected = load(live / "bundle")(sample)
    for output, array in expected.items():
        assert np.linalg.norm(line[output] - array) < 0.1 * np.linalg.norm(array)
    return id_of(live / "bundle")


def test_flash_run_update_and_roll_back(home, tiny_bundle, update, tiny_data):
    name = "-it's $(a) ../드론 %n"
    renamed = tiny_bundle.rename(tiny_bundle.with_name("a `b`;c.alight"))
    done = alight("flash", renamed, "plain", f"--name={name}")
    assert "no Jetson, so it gets the CPU backends" in done.stderr
    assert serving(home, name, tiny_data) == id_of(renamed)

    again = flashed(renamed, name)
    assert (again.copied, again.installs, again.switched) == ([], False, False)
    assert flashed(update, name).switched
    assert json.loads(alight("status", "plain", "--json").stdout)[name]["live"] == id_of(update)
    assert serving(home, name, tiny_data) == id_of(update)

    assert flashed(renamed, None).name == "a `b`;c"
    assert "Choose one of its bundles" in alight("rollback", "plain", status=2).stderr
    alight("rollback", "plain", f"--name={name}")
    assert serving(home, name, tiny_data) == status("plain")[name]["live"] == id_of(renamed)
    assert "no earlier release" in str(rollback("plain", name)["plain"])
    assert status("plain")["a `b`;c"]["live"] == id_of(renamed)


def test_old_releases_go_and_a_damaged_file_is_copied_again(home, tiny_bundle, tiny_data):
    ids = []
    for version in range(5):
        rewrite(tiny_bundle, "layers.json", (tiny_bundle / "layers.json").read_bytes() + b" " * (version + 1))
        ids.append(flashed(tiny_bundle, "many").id)
    assert [(home / "bundles" / item).exists() for item in ids] == [False, False, True, True, True]
    for item in ids[3:]:
        (home / "bundles" / item / "cpu/network.fp32.onnx").write_bytes(b"rot")
    assert isinstance(rollback("plain", "many")["plain"], CheckFailed)
    assert flashed(tiny_bundle, "many").copied == ["cpu/network.fp32.onnx"]
    assert serving(home, "many", tiny_data) == ids[4]


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_broken_at_every_step_the_board_serves_one_whole_release(
    boards, home, tiny_bundle, tiny_data, tmp_path, fault, monkeypatch
):
    """Each retry gets one step further. The update brings another runtime too, with borrowed packages."""
    flashed(tiny_bundle, "lender")
    borrowed = {
        "PYTHONPATH": standins.FOLDER / "python",
        "STANDIN_PACKAGES": next(home.glob("environments/*/lib/*/site-packages")),
    }
    monkeypatch.setattr(
        job, "wheels_for", lambda board: [w for w in wheels.wheels_for(board) if w.name.startswith("pip-")]
    )
    fragile, seen = boards.add("fragile", tmp_path / "board", **borrowed), []
    old = flashed(tiny_bundle, "x", "fragile").id
    rewrite(tiny_bundle, "layers.json", b"{}")
    monkeypatch.setattr(job, "SOURCES", job.SOURCES[:-1])
    boards.add("fragile", tmp_path / "board", **borrowed, STANDIN_FAULT=fault)
    while not isinstance(outcome := flash(tiny_bundle, "fragile", name="x")["fragile"], Flashed):
        assert ("connection was lost" if fault == "kill" else "No space left") in str(outcome) and len(seen) < 200
        seen.append(serving(fragile, "x", tiny_data, borrowed))
    assert len(seen) > 30 and seen[0] == old
    assert seen == sorted(seen, key=[old, outcome.id].index)
    for _ in range(20):
        rollback("fragile")
        if serving(fragile, "x", tiny_data, borrowed) != outcome.id:
            break
    assert serving(fragile, "x", tiny_data, borrowed) == old
    assert not (fragile / "scratch").exists()


def test_a_damaged_record_harms_no_other_name_and_a_flash_replaces_it(home, tiny_bundle, update, tiny_data):
    flashed(update, "rotten")
    (home / "live/rotten/release.json").write_bytes(b"\0\xff")
    assert flashed(tiny_bundle, "sound").id == status("plain")["sound"]["live"]
    assert serving(home, "rotten", tiny_data) == id_of(update)
    assert flashed(update, "rotten").id == status("plain")["rotten"]["live"]


def test_a_copy_that_is_spoilt_on_the_way_changes_nothing(home, tiny_bundle, update, tiny_data, monkeypatch):
    flashed(update, "spoilt")
    rewrite(tiny_bundle, "layers.json", b'{"spoilt": []}')
    with monkeypatch.context() as patch:
        patch.setattr(connection.shutil, "copyfileobj", lambda file, pipe: pipe.write(file.read()[::-1]))
        assert "arrived damaged" in str(flash(tiny_bundle, "plain", name="spoilt")["plain"])
    assert serving(home, "spoilt", tiny_data) == id_of(update)
    assert flashed(tiny_bundle, "spoilt").id == serving(home, "spoilt", tiny_data)


def test_a_failed_self_test_changes_nothing(home, tiny_bundle, update, tiny_data):
    flashed(update, "wrong")
    for file in ("cpu/network.fp32.onnx", "cpu/network.int8.onnx"):
        model = onnx.load(io.BytesIO((tiny_bundle / "cpu/network.fp32.onnx").read_bytes()))
        next(node for node in model.graph.node if node.op_type in ("Relu", "Abs")).op_type = "Abs"
        rewrite(tiny_bundle, file, model.SerializeToString())
    said = alight("flash", tiny_bundle, "plain", "--name", "wrong", "--backend", "onnxruntime", status=1).stderr
    assert "Nothing was switched" in said and "fails its self-test" in said
    assert serving(home, "wrong", tiny_data) == id_of(update)
    assert flashed(tiny_bundle, "wrong").choice.variant.startswith("mobile")


def test_two_flashes_at_once_take_turns(home, tiny_bundle, update, tiny_data):
    with ThreadPoolExecutor() as pool:
        ids = {done.id for done in pool.map(flashed, [tiny_bundle, update], ["both"] * 2)}
    found = status("plain")["both"]
    assert {serving(home, "both", tiny_data), *found["previous"]} == ids and len(ids) == 2


def test_failing_hosts_do_not_stop_the_others(boards, home, tiny_bundle, tiny_data, tmp_path):
    impostor, theirs = boards.add("impostor", known="another_key"), boards.add("theirs")
    old = boards.add("old", **standins.jetson(tmp_path, "R36 (release), REVISION: 3.0"))
    theirs.mkdir()
    (theirs / "notes").write_text("mine")
    hosts = ["impostor", "old", "theirs", f"-oProxyCommand=touch {tmp_path}/ran", "plain"]
    said = alight("flash", tiny_bundle, "--name", "some", "--", *hosts, status=2).stderr
    for cause in ("Host key verification failed", "needs JetPack 6.1", "did not write", "is not a host"):
        assert cause in said
    assert not (impostor.exists() or old.exists() or (tmp_path / "ran").exists())
    assert [path.name for path in theirs.iterdir()] == ["notes"]
    assert serving(home, "some", tiny_data) == id_of(tiny_bundle)


def test_a_dry_run_and_the_doctor_change_nothing(boards, tiny_bundle):
    home = boards.add("fresh")
    assert "would install the runtime, copy" in alight("flash", tiny_bundle, "fresh", "--dry-run").stdout
    assert "no Jetson" in alight("doctor", "--on", "fresh").stdout
    assert status("fresh") == {} and "Nothing has been flashed" in str(rollback("fresh")["fresh"])
    assert not home.exists()


def test_validate_and_bench_run_there_and_leave_no_data(home, tiny_bundle, tiny_data):
    before = status("plain")
    report = json.loads(alight("validate", tiny_bundle, "--on", "plain", "--data", tiny_data, "--json").stdout)
    assert (report["passed"], report["samples"], len(report["variants"])) == (True, 40, 4)
    found = json.loads(
        alight("bench", tiny_bundle, min(tiny_data.iterdir()), "--on", "plain", "--runs", 5, "--json").stdout
    )
    assert (found["inputs"], [row["conditions"] for row in found["variants"]]) == ("1 given", [None] * 4)
    assert "no PyTorch" in alight("validate", tiny_bundle, "--on", "plain", "--model", tiny.MODEL, status=2).stderr
    assert status("plain") == before and not list(home.rglob("*.npy.draft")) and not (home / "scratch").exists()


def test_the_service_runs_the_live_release_on_its_source(home, hands_bundle, tiny_bundle, tmp_path):
    with video_writer(source := tmp_path / "it's $x.mp4", 25) as append:
        for _ in range(3):
            append(np.zeros((64, 64, 3), np.uint8))
    flashed(hands_bundle, "손 1", serve=str(source), max_hands=1)
    (unit,) = (home.parent / "config/systemd/user").iterdir()
    assert f"systemctl --user restart {unit.name}" in (home.parent / "called").read_text()
    if shutil.which("systemd-analyze"):
        assert not subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, check=True).stderr
    live, order = home / "live" / slug("손 1"), home / "services" / f"{slug('손 1')}.json"
    assert order.stat().st_mode & 0o077 == 0 and "mp4" not in unit.read_text()
    lines = subprocess.check_output(["sh", live / "python", "-m", "alight.cli.service", live, order]).splitlines()
    assert [json.loads(line)["frame"] for line in lines] == [0, 1, 2]

    def restarts():
        return (home.parent / "called").read_text().count("restart")

    assert (flashed(hands_bundle, "손 1").switched, restarts()) == (False, 1)
    (home.parent / "refusing").touch()
    assert "The release is live, but" in str(flash(hands_bundle, "plain", name="손 1", backend="litert")["plain"])
    (home.parent / "refusing").unlink()
    assert (flashed(hands_bundle, "손 1", backend="litert").switched, restarts()) == (False, 2)
    assert "no setting 'max_hands'" in str(flash(tiny_bundle, "plain", name="손 1")["plain"])
    assert status("plain")["손 1"]["service"]
    flashed(hands_bundle, "손 1", serve="off")
    assert not unit.exists() and status("plain")["손 1"]["service"] is None


def test_the_cpu_kernel_is_built_on_the_board(home):
    trials = flashed(standins.FOLDER.with_name("stored") / "format-1/bundle", "deformable").choice.trials
    assert [trial.failure for trial in trials if "+kernel" in trial.variant] == [None] * 4


def test_a_jetson_builds_engines_keeps_what_passes_and_tells_its_power(boards, tiny_bundle, tmp_path):
    home = boards.add("orin", **standins.jetson(standins.build_driver(tmp_path)), STANDIN_WRONG="QuantizeLinear")
    done = flashed(tiny_bundle, "gpu", "orin")
    assert done.board == "Stand-in Orin"
    assert {trial.variant: bool(trial.failure) for trial in done.choice.trials} == {
        "jetson/fp32": False,
        "jetson/fp16": False,
        "jetson/int8": True,
    }
    assert len(list(home.glob("cache/engines/*"))) == 3
    assert "TensorRT 10.3.0" in alight("doctor", "--on", "orin").stdout

    rows = json.loads(alight("bench", tiny_bundle, "--on", "orin", "--runs", 5, "--json").stdout)["variants"]
    found = next(row for row in rows if row["name"] == "jetson/fp16")["conditions"]
    assert (found["power_mode"], found["watts"], found["celsius"], found["gpu_mhz"]) == ("15W", 8, 51.2, 624)
    assert found["millijoules"] > 0
    assert "jetson/int8: " in alight("validate", tiny_bundle, "--on", "orin", status=1).stdout

    shutil.rmtree(home / "cache")
    boards.add("orin", **standins.jetson(tmp_path), STANDIN_CRASH="QuantizeLinear")
    assert "ends its process" in flashed(tiny_bundle, "gpu", "orin").choice.trials[2].failure
