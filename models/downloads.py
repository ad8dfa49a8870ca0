"""Published weights: fetched on first use, checked by hash and cached."""

import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from ..runtime.errors import AlightError
from ..runtime.files import cache_folder, sha256, write_file
from ..runtime.progress import log


@dataclass(frozen=True)
class Published:
    name: str
    sha256: str
    origin: str  # in words, for someone who must fetch it by hand
    sources: tuple[Callable[[], bytes], ...]

    @property
    def cached(self) -> Path:
        return cache_folder() / "weights" / self.name

    def read(self) -> bytes:
        if self.cached.is_file() and sha256(data := self.cached.read_bytes()) == self.sha256:
            return data
        log.info("Fetching %s.", self.name)
        cause = "what arrived has another hash"
        for source in self.sources:
            try:
                if self.keep(data := source()):
                    return data
            except (OSError, HTTPException, zipfile.BadZipFile) as error:
                cause = str(error)
        raise AlightError(f"Cannot fetch {self.name} ({cause}). Get it from {self.origin} and pass it with --weights.")

    def keep(self, data: bytes) -> bool:
        """Cache `data` if it is this very file."""
        if sha256(data) != self.sha256:
            return False
        try:
            write_file(self.cached, data)
        except OSError as error:
            log.warning("Cannot cache %s: %s.", self.name, error)
        return True


def from_url(url: str) -> Callable[[], bytes]:
    def fetch() -> bytes:
        with urllib.request.urlopen(url, timeout=20) as response:
            return response.read()

    return fetch


def from_wheel(requirement: str, platform: str, python: str, member: str) -> Callable[[], bytes]:
    """A file inside a wheel on the user's own package index. The wheel is neither installed nor run."""

    def fetch() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--retries", "1"]
            command += ["--platform", platform, "--python-version", python, "--dest", folder, requirement]
            if subprocess.run(command, capture_output=True, check=False).returncode:
                raise OSError(f"`pip download {requirement}` failed")
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                return wheel.read(member)

    return fetch
