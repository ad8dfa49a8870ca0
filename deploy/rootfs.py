"""Puts a release into a Linux_for_Tegra root file system, for the board to finish at boot. It erases nothing."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.errors import AlightError
from ..runtime.files import write_file
from .board.disk import digest_of
from .board.home import slug
from .board.probe import l4t_release
from .commands import checked
from .connection import BOARD
from .job import Job, name_of
from .target import Board

FOLDER, MARKER, UNIT_NAME = "opt/alight", "alight-rootfs", "alight-first-boot.service"
UNIT = """# Written by `alight flash`.
[Unit]
Description=Finish installing Alight's releases
After=local-fs.target systemd-user-sessions.service
StartLimitIntervalSec=0

[Service]
User=1000
WorkingDirectory=/opt/alight
ExecStart=/usr/bin/python3 -B -m board.boot
RestartForceExitStatus=75 217
RestartSec=60

[Install]
WantedBy=multi-user.target
"""
NANO_ON_6 = (
    "tools/kernel_flash/l4t_initrd_flash.sh --external-device nvme0n1p1 -c tools/kernel_flash/flash_l4t_t234_nvme.xml "
    '-p "-c bootloader/generic/cfg/flash_t234_qspi.xml" --showlogs --network usb0 '
    "jetson-orin-nano-devkit-super internal"
)
THOR = {"AGX Thor": "./l4t_initrd_flash.sh jetson-agx-thor-devkit internal"}
# By the major version of Jetson Linux: its Python and glibc, and NVIDIA's commands for its developer kits.
SYSTEMS = {
    36: (
        "3.10.12",
        "2.35",
        {"Orin Nano or NX, NVMe": NANO_ON_6, "AGX Orin, eMMC": "./flash.sh jetson-agx-orin-devkit internal"},
    ),
    38: ("3.12.3", "2.39", THOR),
    39: (
        "3.12.3",
        "2.39",
        {"Orin Nano or NX": "./l4t_initrd_flash.sh --erase-all jetson-orin-nano-devkit-super internal"} | THOR,
    ),
}


class Imaged(NamedTuple):
    name: str
    id: str
    commands: dict[str, str]  # by board; run as root from Linux_for_Tegra, each erases its board


def flash_rootfs(
    path: str | os.PathLike[str],
    root: str | os.PathLike[str],
    *,
    name: str | None = None,
    backend: str | None = None,
    dry_run: bool = False,
) -> Imaged:
    """`root` is Linux_for_Tegra, or its `rootfs`, after `apply_binaries.sh`."""
    bundle, root = checked(path), Path(root).resolve()
    root = root / "rootfs" if (root / "rootfs").is_dir() else root
    if root == Path(root.anchor) or not (l4t := l4t_release(root)):
        raise AlightError(f"{root} is no Linux_for_Tegra/rootfs. Unpack NVIDIA's there, and run apply_binaries.sh.")
    if l4t[0] > max(SYSTEMS):
        raise AlightError(f"This Alight does not know Jetson Linux {l4t[0]}. Flash the board first, then over SSH.")
    python, glibc, commands = SYSTEMS.get(l4t[0], SYSTEMS[min(SYSTEMS)])
    job = Job(bundle, Board("Jetson", "Linux", "aarch64", glibc, python, l4t), name_of(path, name), backend)
    folder, units = _within(root, FOLDER), _within(root, "etc/systemd/system/multi-user.target.wants")
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).is_file():
        raise AlightError(f"{folder} holds files that Alight did not write, so it stays.")
    if not dry_run:
        if not os.access(root / "etc", os.W_OK):
            raise AlightError(f"Only root may write to {root}. Run this with sudo, as NVIDIA's own scripts are.")
        job.add_wheels()
        _write(folder, units, job)
    return Imaged(job.facts["name"], bundle.id, commands)


def _write(folder: Path, units: Path, job: Job) -> None:
    """The job comes last, so that a board never finds one without its files."""
    mask = os.umask(0o022)  # the board's user reads all this
    try:
        write_file(folder / MARKER, b"1\n")
        for digest, source in job.files.items():
            if digest_of(folder / "files" / digest) != digest:
                write_file(folder / "files" / digest, source.read_bytes())
        for source in BOARD.glob("*.py"):
            write_file(folder / "board" / source.name, source.read_bytes())
        write_file(units.parent / UNIT_NAME, UNIT.encode())
        units.mkdir(exist_ok=True)
        (units / UNIT_NAME).unlink(missing_ok=True)
        (units / UNIT_NAME).symlink_to(f"../{UNIT_NAME}")
        write_file(folder / "jobs" / f"{slug(job.facts['name'])}.json", json.dumps(job.facts).encode())
    finally:
        os.umask(mask)
    jobs: list[Any] = [json.loads(file.read_text()) for file in folder.glob("jobs/*.json")]
    needed = {digest for facts in jobs for part in ("bundle", "sources", "wheels") for digest in facts[part].values()}
    for file in [file for file in (folder / "files").iterdir() if file.name not in needed]:
        file.unlink()


def _within(root: Path, relative: str) -> Path:
    """A link in a root file system may be absolute, and so lead into the host's own."""
    if not (path := (root / relative).resolve()).is_relative_to(root):
        raise AlightError(f"{root / relative} is a link that leads out of {root}.")
    return path
