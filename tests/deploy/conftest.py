"""A real sshd on loopback. Each board is a folder, reached through its own name in a private ssh configuration."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from alight.export import export

from .. import standins, tiny


class Boards:
    def __init__(self, folder, port):
        self.folder, self.port, self._entries = folder, port, {}

    def add(self, host, data=None, known="known_hosts", **settings):
        """Returns Alight's home there. A host that is added again changes its settings."""
        data = data or self.folder / "boards" / host
        data.mkdir(parents=True, exist_ok=True)
        settings = {
            "XDG_DATA_HOME": data,
            "XDG_CONFIG_HOME": data / "config",
            "STANDIN_STEPS": data / "steps",
        } | settings
        quoted = ('"{}={}"'.format(name, str(value).replace('"', '\\"')) for name, value in settings.items())
        self._entries[host] = f"Host {host}\n UserKnownHostsFile {self.folder / known}\n SetEnv {' '.join(quoted)}\n"
        rest = f"Host *\n HostName 127.0.0.1\n Port {self.port}\n User {getpass.getuser()}\n BatchMode yes\n"
        keys = f" IdentityFile {self.folder / 'user'}\n IdentitiesOnly yes\n GlobalKnownHostsFile /dev/null\n"
        (self.folder / "ssh_config").write_text("".join(self._entries.values()) + rest + keys)
        return data / "alight"


def board_python():
    """JetPack 6's, where it is at hand."""
    asking = [shutil.which("python3.10") or "false", "-c", "import sys; print(sys.executable)"]
    return subprocess.run(asking, capture_output=True, text=True).stdout.strip() or sys._base_executable


@pytest.fixture(scope="session")
def boards(tmp_path_factory):
    if not (sshd := shutil.which("sshd", path="/usr/sbin:/usr/bin")):
        pytest.skip("these need OpenSSH's server")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name, key in (("known_hosts", "host"), ("another_key", "user")):
        (folder / name).write_text(f"[127.0.0.1]:{port} {(folder / f'{key}.pub').read_text()}")
    for name in ("client", "bin", "home"):
        (folder / name).mkdir()
    (folder / "bin/python3").symlink_to(board_python())
    (folder / "home/.bashrc").write_text("printf 'Welcome, without a line end'\n")
    (folder / "client/ssh").write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} -F {shlex.quote(str(folder / "ssh_config"))} "$@"\n'
    )
    (folder / "client/ssh").chmod(0o755)
    path = f"{folder / 'bin'}:{standins.FOLDER / 'bin'}:/usr/bin:/bin"
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder / 'host'}\nAuthorizedKeysFile {folder / 'user.pub'}\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"AcceptEnv XDG_* STANDIN_* PYTHONPATH LD_LIBRARY_PATH\nSetEnv HOME={folder / 'home'} PATH={path}\n"
    )
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    command = [sshd, "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
    with subprocess.Popen(command) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder / "client"), prepend=os.pathsep)
        while not ((folder / "log").exists() and "listening" in (folder / "log").read_text()):
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.02)
        yield Boards(folder, port)
        server.terminate()


@pytest.fixture(scope="session")
def home(boards):
    """Of the board `plain`, on which the runtime is installed only once. Tests keep apart by their bundles' names."""
    return boards.add("plain", boards.folder / 'it\'s a $HOME; 100% "데이터"')


@pytest.fixture(scope="session")
def update(tmp_path_factory):
    """Another bundle for the same inputs."""
    return export(tiny.MODEL, tmp_path_factory.mktemp("update") / "tiny.alight", precision="fp16").path
