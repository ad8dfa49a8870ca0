"""Writing beside and then renaming, so that an interruption loses nothing; hashes; the cache."""

import ctypes
import hashlib
import os
import secrets
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from .errors import AlightError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    return Path(os.environ.get("ALIGHT_CACHE") or platformdirs.user_cache_path("alight"))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`; the file or folder made there takes its place if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".alight-draft-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            _swap(draft, path)
        else:
            draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise AlightError(f"Cannot read {path} as UTF-8 text: {error}.") from error


def write_file(path: Path, data: bytes) -> None:
    with staged(path) as draft:
        draft.write_bytes(data)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with staged(path) as draft, zipfile.ZipFile(draft, "w") as archive:  # `savez` reserves some names
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array)


def walk(folder: Path) -> list[Path]:
    """Its files at any depth. Hidden files and folders are not data."""
    found, visited = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # a link back to a folder that has been read
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return found


def _swap(a: Path, b: Path) -> None:
    """Exchange two folders: in one step where Linux can, so that even a kill leaves one of them at `b`."""
    working_folder, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if rename and rename(working_folder, bytes(a), working_folder, bytes(b), exchange) == 0:
        return
    aside = b.rename(a.with_name(f"{a.name}-earlier"))
    try:
        a.rename(b)
    finally:
        aside.rename(a if b.exists() else b)
