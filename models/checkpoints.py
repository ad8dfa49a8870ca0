"""Loads users' checkpoints: strictly, and never running pickled code."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ..runtime.errors import AlightError
from ..runtime.files import write_file

FORMAT = 1


def read_checkpoint(path: Path) -> Mapping[str, Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            read_metadata(path)  # which refuses a later format
            return safetensors.torch.load_file(path)
        return _unwrapped(torch.load(path, map_location="cpu", weights_only=True))
    except AlightError:
        raise
    except Exception as error:  # each layer of the two readers has errors of its own
        raise AlightError(
            f"Cannot read {path}: it is not a safetensors file or a .pt file of named, plain tensors."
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
    try:
        module.load_state_dict(_unprefixed(state, module.state_dict().keys()))
    except (RuntimeError, TypeError, AttributeError) as error:
        raise AlightError(f"{source} does not fit {type(module).__name__}: {str(error)[:600]}") from error
    if spoilt := [name for name, tensor in module.state_dict().items() if tensor.isnan().any()]:
        raise AlightError(f"{source} holds NaN in {spoilt[0]}: its training diverged.")


def _unwrapped(stored: Any) -> Mapping[str, Tensor]:
    """Training scripts save the tensors beside their own state."""
    return next((stored[key] for key in ("state_dict", "model") if isinstance(stored.get(key), Mapping)), stored)


def without_wrappers(state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """For a reader that learns the network's widths from the names, and has no module called `module`."""
    return _unprefixed(state, ())


def _unprefixed(state: Mapping[str, Tensor], wanted: Collection[str]) -> Mapping[str, Tensor]:
    """Less what DataParallel or `torch.compile` puts before every name."""
    while state and state.keys() != set(wanted):
        prefix = next((p for p in ("module.", "_orig_mod.") if all(key.startswith(p) for key in state)), None)
        if prefix is None:
            break
        state = {key.removeprefix(prefix): tensor for key, tensor in state.items()}
    return state
