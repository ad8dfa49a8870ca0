"""Downloads a board's packages on the host, through the user's own pip settings, so the board needs no internet."""

import email
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..runtime.errors import AlightError
from ..runtime.files import cache_folder, sha256, staged
from ..runtime.progress import log
from .target import Board

_downloading = threading.Lock()


def wheels_for(board: Board) -> list[Path]:
    """Kept in the cache, so that a host which has flashed such a board once needs no internet either."""
    python, requirements = ".".join(board.python.split(".")[:2]), board.requirements()
    folder = cache_folder() / "wheels" / sha256(repr([python, board.machine, board.glibc, requirements]).encode())[:16]
    with _downloading:
        if not folder.is_dir():
            log.info("Downloading the packages for Python %s on %s.", python, board.machine)
            with staged(folder) as draft:
                _download(requirements, board, python, draft)
                while missed := _missed(draft, board, python):
                    for wheel in draft.iterdir():
                        wheel.unlink()
                    _download(requirements := requirements + missed, board, python, draft)
    return sorted(folder.glob("*.whl"))


def _download(requirements: list[str], board: Board, python: str, folder: Path) -> None:
    minors = range(int(str(board.glibc).split(".")[1]), 16, -1)
    platforms = [
        f"--platform={tag}_{board.machine}" for tag in (*(f"manylinux_2_{n}" for n in minors), "manylinux2014")
    ]
    command = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--python-version", python, *platforms]
    done = subprocess.run([*command, "--dest", folder, *requirements], capture_output=True, text=True, check=False)
    if done.returncode:
        causes = [line for line in done.stderr.splitlines() if line.startswith("ERROR")] or [done.stderr[-500:]]
        raise AlightError(f"pip cannot download the board's packages. {' '.join(causes)}")


def _missed(folder: Path, board: Board, python: str) -> list[str]:
    """pip judges a dependency's conditions by the host's Python and processor, and not by the board's."""
    there = {"python_version": python, "python_full_version": board.python, "platform_machine": board.machine}
    there |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "extra": ""}
    held, needed = {canonicalize_name(wheel.name.partition("-")[0]) for wheel in folder.iterdir()}, []
    for wheel in folder.iterdir():
        with zipfile.ZipFile(wheel) as archive:
            about = next(
                name for name in archive.namelist() if name.endswith(".dist-info/METADATA") and name.count("/") == 1
            )
            needed += map(Requirement, email.message_from_bytes(archive.read(about)).get_all("Requires-Dist", ()))
    applying = (item for item in needed if item.marker and item.marker.evaluate(there))
    return sorted({f"{item.name}{item.specifier}" for item in applying if canonicalize_name(item.name) not in held})
