"""A release that is put into a root file system, and finished as at a board's first boot."""

import json
import os
import shutil
import subprocess

import msgspec
import pytest
from alight.deploy import flash_rootfs, job, wheels
from alight.runtime import AlightError

from .. import standins
from ..bundles import contents
from ..commands import alight
from .conftest import board_python


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "Linux for Tegra/rootfs").joinpath("etc/systemd/system").mkdir(parents=True)
    (root / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 1\n")
    return root


def test_a_dry_run_prints_nvidias_commands_and_writes_nothing(root, tiny_bundle):
    before = contents(root)
    said = alight("flash", tiny_bundle, "--rootfs", root.parent, "--dry-run").stdout
    assert "sudo ./flash.sh jetson-agx-orin-devkit internal" in said and "ERASES" in said
    assert contents(root) == before


@pytest.mark.parametrize("case", ["JetPack 6.1", "no Linux_for_Tegra", "did not write", "leads out of"])
def test_what_cannot_take_a_release_is_refused_untouched(root, tiny_bundle, tmp_path, case):
    if case == "JetPack 6.1":
        (root / "etc/nv_tegra_release").write_text("# R35 (release), REVISION: 6.0, GCID: 1\n")
    elif case == "no Linux_for_Tegra":
        (root / "etc/nv_tegra_release").unlink()
    elif case == "did not write":
        shutil.copytree(root / "etc", root / "opt/alight")
    else:
        (root / "opt").symlink_to(tiny_bundle)
    before = contents(tmp_path)
    with pytest.raises(AlightError, match=case):
        flash_rootfs(tiny_bundle, root)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_the_first_boot_waits_for_jetpack_and_then_goes_live(root, tiny_bundle, tmp_path, monkeypatch):
    python = board_python()
    here = {"machine": os.uname().machine, "python": subprocess.check_output([python, "-V"], text=True).split()[1]}
    monkeypatch.setattr(job, "wheels_for", lambda board: wheels.wheels_for(msgspec.structs.replace(board, **here)))
    image = flash_rootfs(tiny_bundle, root)
    shutil.rmtree(tiny_bundle)
    unit = root / "etc/systemd/system/multi-user.target.wants/alight-first-boot.service"
    if shutil.which("systemd-analyze"):
        assert not subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, check=True).stderr

    def boot(**settings):
        settings |= {"XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path), "PATH": os.defpath}
        return subprocess.run(
            [python, "-B", "-m", "board.boot"], cwd=root / "opt/alight", env=settings, capture_output=True, text=True
        )

    waiting = boot()
    assert (waiting.returncode, "waiting for JetPack's packages" in waiting.stdout) == (75, True)
    assert f"RestartForceExitStatus={waiting.returncode}" in unit.read_text() and not (tmp_path / "alight").exists()
    with_jetpack = standins.jetson(standins.build_driver(tmp_path))
    assert "tiny is live, as jetson/" in boot(**with_jetpack).stdout
    assert json.loads((tmp_path / "alight/live/tiny/release.json").read_text())["id"] == image.id
    assert (later := boot(**with_jetpack)).returncode == 0 and not later.stdout
