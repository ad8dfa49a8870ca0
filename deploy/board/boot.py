"""Finishes at boot what `alight flash --rootfs` left in /opt/alight. systemd runs it again while it has to wait."""

from __future__ import annotations

import json
import os
import pwd
import shutil
import sys
from pathlib import Path
from typing import BinaryIO

from . import Refused, disk, steps
from .home import Home
from .probe import imported, program

WAITING = 75  # EX_TEMPFAIL


class _Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def say(self, message: str) -> None:
        print(message, flush=True)

    def fetch(self, digest: str, file: BinaryIO) -> None:
        with (self.path / "files" / digest).open("rb") as source:
            shutil.copyfileobj(source, file)


def finish(folder: Path) -> int:
    supplier, outcome = _Folder(folder), 0
    if os.getuid() not in {user.pw_uid for user in pwd.getpwall()}:
        supplier.say("Waiting for the board's first user to be made.")
        return WAITING
    for file in sorted(folder.glob("jobs/*.json")):
        job = json.loads(file.read_text())
        if Home().history(job["name"]):  # it is done, or a later flash over SSH has taken its place
            continue
        if job["backend"] == "tensorrt" and (cause := _unready()):
            supplier.say(f"{job['name']} is waiting for JetPack's packages ({cause}): sudo apt install nvidia-jetpack")
            outcome = WAITING
            continue
        try:
            supplier.say(f"{job['name']} is live, as {steps.flash(Home(), job, supplier)['choice']['variant']}.")
        except (Refused, OSError) as error:
            supplier.say(f"{job['name']} is not live. {error}")
            outcome = outcome or 1
    return outcome


def _unready() -> str | None:
    """TensorRT can load before the compiler and the headers that come with it have been set up."""
    loads, said = imported("tensorrt")
    if not loads:
        return said
    return "they are being installed" if program("pgrep") and _is_installing() else None


def _is_installing() -> bool:
    try:
        return bool(disk.run(["pgrep", "--exact", "apt|apt-get|dpkg"], "pgrep"))
    except disk.Failed:
        return False


if __name__ == "__main__":
    sys.exit(finish(Path(__file__).parents[1]))
