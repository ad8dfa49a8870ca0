"""Finds the kernels' compiled libraries, which lie in the runtime's own folder."""

import importlib
from pathlib import Path


def library_path(name: str) -> Path | None:
    # An editable install spreads the package over two folders, with the libraries in site-packages.
    paths = (Path(folder, name) for folder in importlib.import_module(".", __package__).__path__)
    return next((path for path in paths if path.is_file()), None)
