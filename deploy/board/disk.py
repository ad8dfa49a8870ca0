"""Ways to write that leave either the old or the new, and ways to run programs that outlive no lock."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import Refused, Supplier


def digest_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def lacking(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Of `files`, which are hashes by path."""
    return [name for name, digest in files.items() if digest_of(folder / name) != digest]


def complete(folder: Path, files: Mapping[str, str], supplier: Supplier) -> list[str]:
    """Fetches what the folder lacks, and returns that. Each file is checked as it lies on the disk."""
    for name in (fetched := lacking(folder, files)):
        with (draft := draft_of(folder / name)).open("wb") as file:
            supplier.fetch(files[name], file)
        if digest_of(draft) != files[name]:
            raise Refused(f"{name} arrived damaged. Try again.")
        draft.replace(folder / name)
    return fetched


def write(path: Path, text: str, mode: int = 0o644) -> None:
    (draft := draft_of(path)).touch(mode)
    with draft.open("wb") as file:
        file.write(os.fsencode(text))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def point(link: Path, target: Path) -> None:
    (draft := draft_of(link)).symlink_to(os.path.relpath(target, link.parent))
    draft.replace(link)


def draft_of(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(draft := path.with_name(f".{path.name}.draft"))
    return draft


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def run(command: Sequence[object], doing: str, folder: Path = Path("/")) -> subprocess.CompletedProcess[str]:
    """It inherits the home's lock, so that a retry waits for it even if the flash that started it was killed."""
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        close_fds=False,
        cwd=folder,
    )
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip())[-1500:]
        raise Failed(f"{doing} failed: {said or f'it ended with status {done.returncode}.'}")
    return done


class Failed(Refused):
    """A program did."""
