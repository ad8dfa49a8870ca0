"""The models that Alight ships. Each is a folder whose `model.py` has a function `build(weights) -> ModelSpec`."""

import importlib
import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from ..runtime.errors import AlightError

if TYPE_CHECKING:
    from .spec import ModelSpec


def built_in() -> list[str]:
    return sorted({module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__) if module.ispkg})


def load_model(name: str, weights: str | os.PathLike[str] | None = None) -> "ModelSpec":
    """`name` is a built-in model, or the user's own `file.py:function`."""
    path = None if weights is None else Path(weights)
    if path and not path.exists():
        raise AlightError(f"There are no weights at {path}.")
    if name in built_in():
        return importlib.import_module(f".{name.replace('-', '_')}.model", __name__).build(path)
    if ":" not in name:
        raise AlightError(f"There is no model {name!r}. Choose {', '.join(built_in())} or your own file.py:function.")
    from .own import build

    return build(name, path)
