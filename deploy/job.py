"""All that a board is told of one bundle. Files are named by their hashes, and it fetches those that it lacks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..runtime.backends import BACKENDS
from ..runtime.bundle import MANIFEST, Bundle
from ..runtime.checks import check_choice
from ..runtime.errors import AlightError
from ..runtime.files import sha256
from .board.disk import digest_of
from .target import Board
from .wheels import wheels_for

ALIGHT = Path(__file__).parents[1]  # this very installation, which is what travels
SENT = ("runtime", "validation", "cli", "deploy", "kernels")
OF_MODELS = ("__init__.py", "declaration.py")  # which validation imports
SOURCES = (".py", ".txt", ".h", ".cpp", ".cu", ".cuh")
LONGEST_NAME = 64  # bytes


def name_of(path: str | os.PathLike[str], given: str | None) -> str:
    name = Path(os.path.abspath(path)).name.removesuffix(".alight") if given is None else given  # noqa: PTH100 - a link keeps its name
    if not name.isprintable() or not 0 < len(name.encode()) <= LONGEST_NAME:
        raise AlightError(f"A bundle's name is 1 to {LONGEST_NAME} bytes of text, not {name!r}. Give one with --name.")
    return name


class Job:
    def __init__(self, bundle: Bundle, board: Board, name: str, backend: str | None = None) -> None:
        self.bundle, self.board, self.files = bundle, board, {}
        if cause := board.unfit():
            raise AlightError(cause)
        backend = _backend(bundle, board, backend)
        own = [path for folder in SENT for path in (ALIGHT / folder).rglob("*") if path.suffix in SOURCES]
        sources = self.offer(
            {
                path.relative_to(ALIGHT).as_posix(): path
                for path in sorted([*own, *(ALIGHT / "models" / name for name in OF_MODELS)])
            }
        )
        setting = [sources, board.requirements(), board.python.split(".")[:2], board.packages.get("tensorrt")]
        served = (variant for variant in bundle.manifest.variants if _serves(variant.target, backend))
        self.facts: dict[str, Any] = {
            "name": name,
            "id": bundle.id,
            "backend": backend,
            "bundle": self.offer({file: bundle.path / file for file in [*bundle.manifest.files, MANIFEST]}),
            "forms": sorted({variant.form for variant in served} - {"standard"}),
            "environment": sha256(repr(setting).encode())[:16],
            "sources": sources,
            "wheels": {},
            "serve": None,  # which leaves a service as it is
        }

    def offer(self, files: Mapping[str, Path]) -> dict[str, str]:
        """Their hashes, by which the board can now fetch them."""
        digests = {name: str(digest_of(path)) for name, path in files.items()}
        self.files |= {digests[name]: path for name, path in files.items()}
        return digests

    def add_wheels(self) -> None:
        self.facts["wheels"] = self.offer({wheel.name: wheel for wheel in wheels_for(self.board)})


def _backend(bundle: Bundle, board: Board, asked: str | None) -> str | None:
    """A Jetson uses its GPU unless it is told otherwise. None lets any other board choose between the CPU backends."""
    if asked is not None:
        check_choice("backend", asked, BACKENDS.values())
    backend, precision = asked or ("tensorrt" if board.l4t else None), bundle.manifest.precision
    if not any(_serves(v.target, backend) and precision in ("auto", v.precision) for v in bundle.manifest.variants):
        raise AlightError(
            f"The bundle has no variant for {backend or 'a CPU'} in precision {precision}. "
            "Export it for that target, or choose another backend with --backend."
        )
    return backend


def _serves(target: str, backend: str | None) -> bool:
    return BACKENDS.get(target) == backend if backend else target != "jetson"
