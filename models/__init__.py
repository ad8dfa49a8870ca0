"""The models that Alight ships. Each is a folder whose `model.py` has a function `build(weights) -> ModelSpec`."""

import functools
import importlib
import importlib.util
import inspect
import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runtime.errors import AlightError

if TYPE_CHECKING:
    from .recipe import Recipe
    from .spec import ModelSpec

PathLike = str | os.PathLike[str]


def built_in() -> list[str]:
    return sorted({module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__) if module.ispkg})


def load_model(name: str, weights: PathLike | None = None, size: tuple[int, int] | None = None) -> "ModelSpec":
    """`name` is a built-in model, or the user's own `file.py:function`. `size` is the input's width and height."""
    path = _existing(weights)
    if name in built_in():
        build = importlib.import_module(_module(name, "model")).build
    elif ":" in name:
        from . import own

        build = functools.partial(own.build, name)
    else:
        raise AlightError(f"There is no model {name!r}. Choose {', '.join(built_in())} or your own file.py:function.")
    options: dict[str, Any] = {"size": size} if size else {}
    if options.keys() - inspect.signature(build).parameters.keys():
        raise AlightError(f"{name} has a fixed input size, and takes no --size.")
    return build(path, **options)


def weights_at_hand(name: str) -> bool:
    """False for a built-in model whose weights are a large download that has not been made."""
    return getattr(importlib.import_module(_module(name, "model")), "weights_at_hand", lambda: True)()


def load_recipe(name: str, data: Path, weights: PathLike | None, scratch: bool, **settings: Any) -> "Recipe":
    """A model that can be trained has a `recipe.py` with a `RECIPE`, whose further arguments are its settings."""
    trainable = [other for other in built_in() if importlib.util.find_spec(_module(other, "recipe"))]
    if name not in trainable:
        raise AlightError(f"Alight has no recipe to train {name!r}. It trains: {', '.join(trainable)}.")
    if scratch and weights:
        raise AlightError("Start from --weights or from --scratch, not both.")
    recipe = importlib.import_module(_module(name, "recipe")).RECIPE
    known = list(inspect.signature(recipe).parameters)[2:]
    if unknown := settings.keys() - known:
        raise AlightError(f"Training {name} has no setting {min(unknown)!r}. It has: {', '.join(known) or 'none'}.")
    return recipe(data, None if scratch else _existing(weights) or recipe.usual_start(**settings), **settings)


def _module(name: str, part: str) -> str:
    return f"{__name__}.{name.replace('-', '_')}.{part}"


def _existing(weights: PathLike | None) -> Path | None:
    if weights is not None and not Path(weights).exists():
        raise AlightError(f"There are no weights at {weights}.")
    return None if weights is None else Path(weights)
