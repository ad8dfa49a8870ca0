"""A user's own model: a module and its example inputs, in hand or from `file.py:function`."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.jit import ScriptModule

from ...runtime.errors import AlightError
from ...runtime.progress import log
from ...validation.user_code import failure, find_function, short_name
from ..checkpoints import load_strictly, read_checkpoint
from ..declaration import Declaration
from ..spec import ModelSpec
from .arrays import HALVES, describe
from .pictures import describe_pictures


def build(model: Any, weights: Path | None, declared: Declaration) -> ModelSpec:
    """A module in hand is copied, so that the caller's keeps its device, mode and weights."""
    name, made = (short_name(model), _call(model)) if isinstance(model, str) else (None, model)
    match made:
        case nn.Module() as module if declared:
            example = None
        case nn.Module() as module, (Tensor() | Mapping() | [_, *_]) as example:
            pass
        case _:
            alone = "A module alone will do with --size, --mean and --std."
            raise AlightError(
                f"{f'{name} must return' if name else 'Pass'} a module and a tuple of example tensors. {alone}"
            )
    if isinstance(module := _unwrapped(module), ScriptModule):
        raise AlightError("PyTorch cannot export TorchScript. Pass the module that it was scripted or traced from.")
    module = (module if name else _copy(module)).cpu().eval()
    if any(item.dtype in HALVES for item in module.parameters()):
        log.info("The module is in half precision. It is exported from float32, which holds the same values.")
        module.float()
    if weights:
        load_strictly(module, read_checkpoint(weights), weights)
    name, example = name or type(module).__name__, (example,) if isinstance(example, Tensor) else example
    return describe_pictures(name, module, example, declared) if declared else describe(name, module, example or ())


def _call(reference: str) -> Any:
    function = find_function(reference)
    try:
        return function()
    except Exception as error:
        raise failure(reference, error) from error


def _unwrapped(module: Any) -> nn.Module:
    """Less `torch.compile` and the parallel wrappers."""
    if isinstance(module, (nn.DataParallel, nn.parallel.DistributedDataParallel)):
        return _unwrapped(module.module)
    return _unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


def _copy(module: nn.Module) -> nn.Module:
    computed = [item for part in module.modules() for item in vars(part).values() if isinstance(item, Tensor)]
    try:  # a tensor that a forward pass left behind, as weight_norm does, cannot be copied with its history
        return copy.deepcopy(module, {id(item): item.detach().clone() for item in computed})
    except Exception as error:
        raise failure(f"Copying {type(module).__name__}", error) from error
