"""Loads users' checkpoints: strictly, and never running pickled code."""

import argparse
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ..runtime.errors import AlightError
from ..runtime.files import write_file

FORMAT = 1
WRAPPERS = ("state_dict", "model", "model_state_dict")
PREFIXES = ("module.", "_orig_mod.")
# What training scripts save beside the tensors: their arguments, and scores as NumPy's numbers.
PLAIN_DATA: list[Any] = [argparse.Namespace, np.dtype, np.float64(0).__reduce__()[0]]
PLAIN_DATA += [type(np.dtype(kind)) for kind in ("float32", "float64", "int64")]


def read_checkpoint(path: Path) -> Mapping[str, Tensor]:
    if path.is_dir():
        raise AlightError(f"{path} is a folder. Name the file of weights in it, or load it in your own function.")
    try:
        if path.suffix.lower() == ".safetensors":
            read_metadata(path)  # which refuses a later format
            return safetensors.torch.load_file(path)
        with torch.serialization.safe_globals(PLAIN_DATA):
            return _unwrapped(torch.load(path, map_location="cpu", weights_only=True))
    except AlightError:
        raise
    except Exception as error:  # each layer of the two readers has errors of its own
        code = re.search(r"Unsupported global: GLOBAL (\S+)", str(error))
        remedy = f" It holds a pickled {code[1]}, which could run code: save the `state_dict()` alone." if code else ""
        raise AlightError(
            f"Cannot read {path}: it is not a safetensors file or a .pt file of named, plain tensors.{remedy}"
        ) from error


def read_metadata(path: Path) -> dict[str, str]:
    """What `write_checkpoint` stored beside the tensors; nothing, for a file that another program wrote."""
    if path.suffix.lower() != ".safetensors":
        return {}
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if metadata.get("alight", str(FORMAT)) != str(FORMAT):
        raise AlightError(f"{path} has format {metadata['alight']}, and this Alight reads {FORMAT}: upgrade Alight.")
    return metadata if "alight" in metadata else {}


def write_checkpoint(path: Path, module: nn.Module, metadata: Mapping[str, str]) -> None:
    """In half precision."""
    state = {name: (t.half() if t.is_floating_point() else t).contiguous() for name, t in module.state_dict().items()}
    write_file(path, safetensors.torch.save(state, {"alight": str(FORMAT), **metadata}))


def load_strictly(module: nn.Module, state: Mapping[str, Tensor], source: Path) -> None:
    own = module.state_dict(keep_vars=True)
    try:
        module.load_state_dict(_with_tied(_unprefixed(state, own.keys()), own))
    except (RuntimeError, TypeError, AttributeError) as error:
        raise AlightError(f"{source} does not fit {type(module).__name__}: {str(error)[:600]}") from error
    if spoilt := [name for name, tensor in module.state_dict().items() if tensor.isnan().any()]:
        raise AlightError(f"{source} holds NaN in {spoilt[0]}: its training diverged.")
    if spoilt := [name for name, tensor in module.named_parameters() if tensor.isinf().any()]:
        raise AlightError(f"{source} holds infinity in {spoilt[0]}. Did it overflow when it was saved in half?")


def _with_tied(state: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """safetensors stores a tensor that several layers share under one of their names."""
    stored = {id(own[name]): tensor for name, tensor in state.items() if name in own}
    return {name: stored[id(tensor)] for name, tensor in own.items() if id(tensor) in stored} | dict(state)


def _unwrapped(stored: Any) -> Mapping[str, Tensor]:
    """Training scripts save the tensors beside their own state."""
    return next((stored[key] for key in WRAPPERS if isinstance(stored.get(key), Mapping)), stored)


def without_wrappers(state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """For a reader that learns the network's widths from the names, and has no module called `module`."""
    return _unprefixed(state, ())


def _unprefixed(state: Mapping[str, Tensor], wanted: Collection[str]) -> Mapping[str, Tensor]:
    """Less what DataParallel, `torch.compile` or Lightning puts before every name."""
    while state and state.keys() != set(wanted):
        lightning = ("model.",) if wanted and len(min(state)) > len(min(wanted)) else ()
        prefix = next((p for p in (*PREFIXES, *lightning) if all(key.startswith(p) for key in state)), None)
        if prefix is None:
            break
        state = {key.removeprefix(prefix): tensor for key, tensor in state.items()}
    return state
