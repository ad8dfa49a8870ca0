"""The models that Alight ships. Each is a folder whose `model.py` has a function `build(weights) -> ModelSpec`."""

import importlib
import importlib.util
import inspect
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..runtime.errors import AlightError
from ..runtime.files import PathLike
from .declaration import Declaration

if TYPE_CHECKING:
    from torch import nn

    from .recipe import Recipe
    from .spec import ModelSpec

# A built-in model's name, `file.py:function`, or what such a function returns: a module, perhaps with example inputs.
ModelLike: TypeAlias = "str | nn.Module | tuple[nn.Module, Any]"
NOTHING = Declaration()


def built_in() -> list[str]:
    folders = (module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
    return sorted({name.replace("_", "-") for name in folders} - {"own"})


def load_model(model: ModelLike, weights: PathLike | None = None, declared: Declaration = NOTHING) -> "ModelSpec":
    """Of `declared`, a built-in model takes the size at most."""
    path = _existing(weights)
    if not isinstance(model, str) or ":" in model:
        from . import own

        return own.build(model, path, declared)
    if model not in built_in():
        raise AlightError(f"There is no model {model!r}. Choose {', '.join(built_in())} or your own file.py:function.")
    build = importlib.import_module(_module(model, "model")).build
    options = {name: value for name, value in vars(declared).items() if value is not None}
    if refused := options.keys() - ({"size"} & inspect.signature(build).parameters.keys()):
        kind = "size" if min(refused) == "size" else "pipeline"
        raise AlightError(f"{model} has a fixed input {kind}, and takes no --{min(refused)}.")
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
