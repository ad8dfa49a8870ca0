"""Loads users' checkpoints: strictly, and never running pickled code."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from ..runtime.errors import AlightError


def read_checkpoint(path: Path) -> Mapping[str, Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # each layer of the two readers has errors of its own
        raise AlightError(
            f"Cannot read {path}: it is not a safetensors file or a .pt file of plain tensors."
        ) from error


def load_strictly(module: nn.Module, state: Mapping[str, Tensor], source: Path) -> None:
    try:
        module.load_state_dict(state)
    except (RuntimeError, TypeError, AttributeError) as error:
        raise AlightError(f"{source} does not fit {type(module).__name__}: {str(error)[:600]}") from error
