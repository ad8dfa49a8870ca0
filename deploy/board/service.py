"""A systemd user unit that runs a name's live release on a camera."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from . import Refused, Supplier, disk
from .home import Home, slug

SIGNATURE = "# Written by `alight flash`."
UNIT = """{signature}
[Unit]
Description=Alight model {name}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh "{script}"
Restart=always
RestartSec=2

[Install]
WantedBy=default.target
"""


def is_served(home: Home, name: str) -> bool:
    return _script(home, name).is_file()


def serve(home: Home, name: str, arguments: list[str] | None, supplier: Supplier) -> None:
    """`arguments` are those of `alight run`; none ends the service, and None keeps it as it is, on the live release."""
    unit, script = _unit(name), _script(home, name)
    if arguments is None and not script.is_file():
        return
    if unit.exists() and not unit.read_bytes().startswith(SIGNATURE.encode()):
        raise Refused(f"{unit} was not written by Alight, so it stays.")
    if arguments == []:
        if unit.exists():
            _systemctl("disable", "--now", unit.name)
        disk.remove(unit)
        disk.remove(script)
        return
    if arguments:  # only its owner can read the script, as a camera's URL may hold a password
        live = shlex.quote(str(home.link(name)))
        disk.write(script, f"cd -P {live} && exec ./alight run ./bundle {shlex.join(arguments)}\n", 0o600)
    path = str(script).translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("$"): "$$", ord("\n"): "\\n"})
    disk.write(unit, UNIT.format(signature=SIGNATURE, name=slug(name), script=path))
    _systemctl("daemon-reload")
    _systemctl("enable", unit.name)
    _systemctl("restart", unit.name)
    try:
        disk.run(["loginctl", "enable-linger"], "loginctl")
    except (disk.Failed, OSError):
        supplier.say("For the service to run with nobody logged in, run there once: sudo loginctl enable-linger $USER")
    supplier.say(f"Its results are in: journalctl --user-unit {unit.name}")


def _script(home: Home, name: str) -> Path:
    return home.path / "services" / slug(name)


def _unit(name: str) -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return settings / "systemd/user" / f"alight-{slug(name)}.service"


def _systemctl(*arguments: str) -> None:
    disk.run(["systemctl", "--user", *arguments], f"The release is live, but `systemctl {arguments[0]}`")
