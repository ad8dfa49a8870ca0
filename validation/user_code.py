"""Finds a function that the user names as `file.py:function`."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..runtime.errors import AlightError


def short_name(reference: str) -> str:
    """Without the folders, as a bundle holds no path of this machine."""
    file, _, function = reference.rpartition(":")
    return f"{Path(file).name}:{function}"


def find_function(reference: str) -> Callable[..., Any]:
    file, _, function = reference.rpartition(":")
    path = Path(file)
    if not file:
        raise AlightError(f"Name a function as file.py:function, not as {reference!r}.")
    found = importlib.util.spec_from_file_location(f"_alight_user_{path.stem.replace('.', '_')}", path)
    if not (path.is_file() and found and found.loader):
        raise AlightError(f"There is no Python file at {path}.")
    source = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.insert(0, str(path.resolve().parent))  # as when the file runs as a script
    try:
        found.loader.exec_module(source)
        return getattr(source, function)
    except Exception as error:
        raise failure(reference, error) from error


def failure(name: str, error: Exception) -> AlightError:
    return AlightError(f"{name} failed: {type(error).__name__}: {error}")
