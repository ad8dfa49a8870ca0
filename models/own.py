"""A user's own model: `file.py:function`, which returns a module and a tuple of example inputs."""

import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..runtime.errors import AlightError
from .checkpoints import load_strictly, read_checkpoint
from .spec import ModelSpec, Network, named_tensors


def build(reference: str, weights: Path | None) -> ModelSpec:
    file, _, function = reference.rpartition(":")
    match _call(Path(file), function):
        case nn.Module() as module, Tensor() as example:
            examples = [example]
        case nn.Module() as module, [*examples] if examples and all(isinstance(item, Tensor) for item in examples):
            pass
        case _:
            raise AlightError(f"{reference} must return a module and a tuple of example tensors.")
    if weights:
        load_strictly(module, read_checkpoint(weights), weights)
    return describe(f"{Path(file).name}:{function}", module.cpu().eval(), [item.detach().cpu() for item in examples])


def describe(name: str, module: nn.Module, examples: list[Tensor]) -> ModelSpec:
    examples = [_varied(item) for item in examples]
    module.requires_grad_(False)  # or an output that is a parameter could not become an array
    try:
        with torch.no_grad():
            results = list(named_tensors(module(*(item.clone() for item in examples))))
    except Exception as error:
        cause = f"{_failed_call(error)}: {type(error).__name__}: {error}"
        raise AlightError(f"{name} fails on its own example inputs, in {cause}") from error
    outputs = [key for key, _ in results]
    if not outputs or len(set(outputs)) < len(outputs):
        raise AlightError(f"{name} must return a tensor, or tuples and dicts of tensors with distinct names.")
    if any(item.dtype == torch.bfloat16 for item in [*examples, *dict(results).values()]):
        raise AlightError(f"{name} takes or returns bfloat16. Call .float() on the module and its example inputs.")
    if blank := [key for key, item in results if item.numel() and not item.isfinite().any()]:
        raise AlightError(f"{name} gives no finite value for {blank[0]!r} on its example inputs.")
    names = _input_names(module, len(examples), outputs)
    example = {key: item.contiguous().numpy() for key, item in zip(names, examples, strict=True)}
    inputs = {key: {"shape": list(array.shape), "dtype": array.dtype.name} for key, array in example.items()}
    networks = {"network": Network(module, example, outputs)}
    return ModelSpec(name, networks, "tensors", {"inputs": inputs, "outputs": outputs}, [list(example.values())])


def _varied(example: Tensor) -> Tensor:
    """Noise in place of a blank picture, such as `torch.zeros`, on which most faults would not show."""
    if example.is_floating_point() and example.ndim > 2 and len(example.unique()) == 1:
        return torch.rand(example.shape, dtype=example.dtype, generator=torch.Generator().manual_seed(0))
    return example


def _failed_call(error: Exception) -> str:
    """The innermost function that was given tensors, with their shapes: torchvision's own messages can be empty."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        names, _, _, values = inspect.getargvalues(frame)
        if shapes := [f"{name} {tuple(values[name].shape)}" for name in names if isinstance(values.get(name), Tensor)]:
            return f"{frame.f_code.co_name} with {', '.join(shapes)}"
    return "forward"


def _input_names(module: nn.Module, count: int, outputs: list[str]) -> list[str]:
    parameters = inspect.signature(module.forward).parameters.values()
    names = [item.name for item in parameters if item.kind is item.POSITIONAL_OR_KEYWORD][:count]
    usable = len(names) == count and not set(names) & set(outputs)
    return names if usable else [f"input_{index}" for index in range(count)]


def _call(file: Path, function: str) -> Any:
    found = importlib.util.spec_from_file_location(f"_alight_user_{file.stem.replace('.', '_')}", file)
    if not (file.is_file() and found and found.loader):
        raise AlightError(f"There is no Python file at {file}.")
    source = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.insert(0, str(file.resolve().parent))  # as when the file runs as a script
    try:
        found.loader.exec_module(source)
        return getattr(source, function)()
    except Exception as error:
        raise AlightError(f"{file}:{function} failed: {type(error).__name__}: {error}") from error
