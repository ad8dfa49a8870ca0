"""Finds the PyTorch model that a bundle was made from."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..models import ModelLike, built_in, load_model, weights_at_hand
from ..models.declaration import Declaration
from ..runtime.bundle import Bundle
from ..runtime.errors import AlightError
from ..runtime.progress import log

if TYPE_CHECKING:
    from ..models.spec import ModelSpec


def original(bundle: Bundle, model: "ModelLike | None", weights: str | os.PathLike[str] | None) -> "ModelSpec | None":
    """None if it is not at hand, unless `model` or `weights` name it. A bundle never makes Alight run a file."""
    manifest = bundle.manifest
    if model is None and manifest.model not in built_in():
        if weights:
            raise AlightError(f"Name the model too: --model {manifest.model}.")
        return None
    if model is not None or weights:
        declared = Declaration.of_bundle(manifest.task, manifest.settings)
        spec = load_model(manifest.model if model is None else model, weights, declared)
        if spec.weights != manifest.weights:
            raise AlightError(f"{bundle.path} was made from other weights than these. Are they random each time?")
        return spec
    try:
        at_hand = find_spec("torch") and find_spec("onnx") and weights_at_hand(manifest.model)
        spec = load_model(manifest.model) if at_hand else None
    except AlightError as error:
        log.warning("PyTorch is left out: %s", error)
        return None
    return spec if spec and spec.weights == manifest.weights else None
