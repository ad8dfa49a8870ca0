"""Alight's folder on a board. A release is whole before `live/NAME` points to it, and never changes afterwards.

bundles/ID/            environments/KEY.N/            cache/
releases/NAME/N/       live/NAME -> ../releases/NAME/N
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import Refused, Supplier, disk

FORMAT, MARKER = 1, "alight-home"
KEPT = 3  # releases of each name: the live one, and two to roll back to


def slug(name: str) -> str:
    """A file's name, and part of a systemd unit's, for any text. The escapes are systemd's own."""
    return re.sub(r"^\.|[^A-Za-z0-9_.-]", lambda odd: "".join(rf"\x{byte:02x}" for byte in odd[0].encode()), name)


class Home:
    def __init__(self) -> None:
        self.path = (Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "alight").resolve()

    @contextmanager
    def locked(self, supplier: Supplier) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / MARKER).exists() and any(path.name != MARKER for path in self.path.iterdir()):
            raise Refused(f"{self.path} holds files that Alight did not write, so it stays. Move them away.")
        with (self.path / MARKER).open("ab") as marker:
            os.set_inheritable(marker.fileno(), True)
            try:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                supplier.say("Waiting for another command on this board to end.")
                fcntl.flock(marker, fcntl.LOCK_EX)
            yield

    def names(self) -> list[str]:
        return [release["name"] for release in map(_read, self._links()) if release]

    def link(self, name: str) -> Path:
        return self.path / "live" / slug(name)

    def history(self, name: str) -> list[dict[str, Any]]:
        """The live release, then those that it can be rolled back to."""
        found, folder = [], self.link(name)
        while len(found) < KEPT and (release := _read(folder)):
            found.append(release)
            folder = self.folder(name, found[-1]["previous"])
        return found

    def folder(self, name: str, number: int) -> Path:
        return self.path / "releases" / slug(name) / str(number)

    def record(self, name: str, bundle: Path, environment: Path, facts: dict[str, Any]) -> dict[str, Any]:
        """A new release, which is not yet live."""
        numbers = [int(path.name) for path in self.folder(name, 0).parent.glob("[0-9]*")]
        live = self.history(name)[:1]
        release = {"format": FORMAT, "name": name, "id": bundle.name, "environment": environment.name, **facts}
        release.update(number=max(numbers, default=0) + 1, previous=live[0]["number"] if live else 0)
        folder, python = self.folder(name, release["number"]), shlex.quote(str(environment / "bin/python"))
        disk.point(folder / "bundle", bundle)
        disk.write(folder / "python", f'#!/bin/sh\nexec {python} "$@"\n', 0o755)
        start = "import sys; del sys.path[0]; sys.argv[0] = 'alight'; from alight.cli import main; main()"
        disk.write(folder / "alight", f'#!/bin/sh\nexec {python} -c "{start}" "$@"\n', 0o755)
        release["flashed"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        disk.write(folder / "release.json", json.dumps(release, indent=2))
        return release

    def switch(self, release: dict[str, Any]) -> None:
        os.sync()  # a cut in power must not find the link on the disk before what it points to
        disk.point(self.link(release["name"]), self.folder(release["name"], release["number"]))
        os.sync()

    def tidy(self, *wanted: Path) -> None:
        """Removes all that no kept release needs, but for `wanted`."""
        if len(self.names()) < len(self._links()):  # a damaged record hides what its release needs
            return
        kept = set(wanted)
        for release in (release for name in self.names() for release in self.history(name)):
            kept.add(self.folder(release["name"], release["number"]))
            kept.update((self.path / "bundles" / release["id"], self.path / "environments" / release["environment"]))
        for pattern in ("releases/*/*", "bundles/*", "environments/*", "scratch"):
            for path in [path for path in self.path.glob(pattern) if path not in kept]:
                disk.remove(path / "ready")  # first, so that half an environment is never taken for a whole one
                disk.remove(path)
        manifests = "".join(path.read_text("latin-1") for path in self.path.glob("bundles/*/manifest.json"))
        for engine in list(self.path.glob("cache/engines/*")):
            if engine.name.partition("-")[0] not in re.findall(r"\b[0-9a-f]{64}\b", manifests):
                disk.remove(engine)

    def _links(self) -> list[Path]:
        return [link for link in sorted(self.path.glob("live/*")) if not link.name.startswith(".")]


def _read(folder: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged, so that a flash can take its place."""
    try:
        release = json.loads((folder / "release.json").read_text())
    except (FileNotFoundError, ValueError):
        return None
    if release["format"] > FORMAT:
        raise Refused(f"{folder} has format {release['format']}, and this Alight reads up to {FORMAT}: upgrade Alight.")
    return release
