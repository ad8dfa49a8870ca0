"""A systemd user unit that runs a name's live release on a camera."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from . import Refused, Supplier, disk
from .home import Home, slug

SIGNATURE = "# Written by `alight flash`."
UNIT = """{signature}
[Unit]
Description=Alight model {name}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh "{live}/python" -m alight.cli.service "{live}" "{order}"
WorkingDirectory=/
Restart=always
RestartSec=2

[Install]
WantedBy=default.target
"""
ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("$"): "$$", ord("\n"): "\\n"}


def order_of(home: Home, name: str) -> dict[str, Any]:
    """The `source` that is served and the task's `settings`; empty if there is no service."""
    return json.loads(file.read_text()) if (file := _order_file(home, name)).is_file() else {}


def state(home: Home, name: str) -> str | None:
    """As systemd has it, with how often it has had to start the service again."""
    if not order_of(home, name):
        return None
    try:
        return " ".join(_systemctl("show", "--property=SubState,NRestarts", _unit(name).name).split()) or "unknown"
    except (disk.Failed, OSError):
        return "unknown"


def serve(home: Home, name: str, order: dict[str, Any], supplier: Supplier) -> None:
    """Brings the service into line with the live release and this order. It can be cut short anywhere, and repeated."""
    unit, file = _unit(name), _order_file(home, name)
    order = order and {**order, "release": home.history(name)[0]["number"]}
    if order_of(home, name) == (order and {**order, "started": True}):
        return
    if unit.exists() and not unit.read_bytes().startswith(SIGNATURE.encode()):
        raise Refused(f"{unit} was not written by Alight, so it stays.")
    if not order:
        if unit.exists():
            _systemctl("disable", "--now", unit.name)
        disk.remove(unit)
        disk.remove(file)
        return
    disk.write(file, json.dumps({**order, "started": False}), 0o600)  # a camera's URL may hold a password
    places = {"live": str(home.link(name)).translate(ESCAPES), "order": str(file).translate(ESCAPES)}
    disk.write(unit, UNIT.format(signature=SIGNATURE, name=slug(name), **places))
    _systemctl("daemon-reload")
    _systemctl("enable", unit.name)
    _systemctl("restart", unit.name)
    try:
        disk.run(["loginctl", "enable-linger"], "loginctl")
    except (disk.Failed, OSError):
        supplier.say("For the service to run with nobody logged in, run there once: sudo loginctl enable-linger $USER")
    disk.write(file, json.dumps({**order, "started": True}), 0o600)
    supplier.say(f"The service is started. Its results are in: journalctl --user-unit {unit.name}")


def _order_file(home: Home, name: str) -> Path:
    return home.path / "services" / f"{slug(name)}.json"


def _unit(name: str) -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return settings / "systemd/user" / f"alight-{slug(name)}.service"


def _systemctl(*arguments: str) -> str:
    return disk.run(["systemctl", "--user", *arguments], f"The release is live, but `systemctl {arguments[0]}`").stdout
