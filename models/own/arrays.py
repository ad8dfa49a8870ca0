"""A model that takes its arrays as they are, in whatever tuples and dicts its `forward` wants them."""

import inspect
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ...runtime.errors import AlightError
from ..spec import ModelSpec, Network, named_tensors

HALVES = (torch.float16, torch.bfloat16)
Example = Sequence[Any] | Mapping[str, Any]  # the arguments of `forward`, by place or by name


class CalledNetwork(Network):
    """Puts its inputs where the example has its tensors. Whatever else the example holds is fixed."""

    arguments: Example

    def call(self, *inputs: Tensor) -> Any:
        return called(self.module, self.with_inputs(*inputs))

    def with_inputs(self, *inputs: Tensor) -> Example:
        return _filled(self.arguments, iter(inputs))


def describe(name: str, module: nn.Module, example: Example) -> ModelSpec:
    named = list(named_tensors(example if isinstance(example, Mapping) else _by_parameter(module, example)))
    if not named:
        raise AlightError(f"The example inputs of {name} hold no tensor.")
    tensors = [_varied(item.detach().cpu()) for _, item in named]
    outputs = list(tried(name, module, _filled(example, (item.clone() for item in tensors))))
    names = [key for key, _ in named]
    if len({*names, *outputs}) < len(names) + len(outputs):
        names = [f"input_{index}" for index in range(len(names))]
    arrays = {key: item.contiguous().numpy() for key, item in zip(names, tensors, strict=True)}
    network = CalledNetwork(module, arrays, outputs)
    network.arguments = example
    inputs = {key: {"shape": list(array.shape), "dtype": array.dtype.name} for key, array in arrays.items()}
    settings = {"inputs": inputs, "outputs": outputs}
    return ModelSpec(name, {"network": network}, "tensors", settings, [list(arrays.values())])


def called(module: nn.Module, example: Example) -> Any:
    return module(**example) if isinstance(example, Mapping) else module(*example)


def tried(name: str, module: nn.Module, example: Example) -> dict[str, Tensor]:
    """The module's outputs, by the names that they get."""
    module.requires_grad_(False)  # or an output that is a parameter could not become an array
    try:
        with torch.no_grad():
            results = list(named_tensors(called(module, example)))
    except Exception as error:
        cause = f"{_failed_call(error)}: {type(error).__name__}: {error}"
        raise AlightError(f"{name} fails on its own example inputs, in {cause}") from error
    if not results or len(dict(results)) < len(results):
        raise AlightError(f"{name} must return a tensor, or tuples and dicts of tensors with distinct names.")
    if any(item.dtype == torch.bfloat16 for _, item in results):
        raise AlightError(f"{name} returns bfloat16, which no target has. Call .float() on its result.")
    if blank := [key for key, item in results if item.numel() and not item.isfinite().any()]:
        raise AlightError(f"{name} gives no finite value for {blank[0]!r} on its example inputs.")
    return dict(results)


def _filled(example: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(example, Tensor):
        return next(tensors)
    if isinstance(example, Mapping):
        return {key: _filled(item, tensors) for key, item in example.items()}
    if isinstance(example, (tuple, list)):
        items = [_filled(item, tensors) for item in example]
        return type(example)(*items) if hasattr(example, "_fields") else type(example)(items)
    return example


def _by_parameter(module: nn.Module, example: Sequence[Any]) -> dict[str, Any]:
    parameters = inspect.signature(module.forward).parameters.values()
    names = [item.name for item in parameters if item.kind is item.POSITIONAL_OR_KEYWORD]
    if len(names) < len(example):
        names = [f"input_{index}" for index in range(len(example))]
    return dict(zip(names, example, strict=False))


def _varied(example: Tensor) -> Tensor:
    """Noise in place of a blank picture, such as `torch.zeros`, on which most faults would not show."""
    example = example.float() if example.dtype in HALVES else example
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
