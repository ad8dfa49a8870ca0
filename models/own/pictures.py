"""A model with declared pre-processing. Its network takes bytes, and scales them itself."""

from typing import Any

import msgspec
import skimage.data
import torch
from torch import Tensor, nn

from ...runtime.errors import AlightError
from ...runtime.preprocessing import Preprocessing
from ...runtime.tasks.segmentation import UNSEEN
from ..declaration import Declaration
from ..spec import ModelSpec, named_tensors
from .arrays import CalledNetwork, Example, tried


class NormalisingNetwork(CalledNetwork):
    def __init__(self, module: nn.Module, arguments: Example, preprocessing: Preprocessing, photo: Any) -> None:
        super().__init__(module, {"pixels": preprocessing(photo)}, [])
        mean, std = torch.tensor([preprocessing.mean, preprocessing.std]).repeat(1, preprocessing.width)
        self.arguments, self.gain, self.shift = arguments, 1 / std, -mean / std
        self.scales, self.shifts = bool((std != 1).any()), bool(mean.any())

    def normalised(self, pixels: Tensor) -> Tensor:
        rows = (pixels.float() / 255).flatten(2)  # engines are slow to broadcast over three channels at a time
        rows = rows * self.gain if self.scales else rows
        return (rows + self.shift if self.shifts else rows).view(pixels.shape).permute(0, 3, 1, 2).contiguous()

    def call(self, *inputs: Tensor) -> Any:
        return super().call(self.normalised(inputs[0]))


def describe_pictures(name: str, module: nn.Module, example: Example | None, declared: Declaration) -> ModelSpec:
    shapes = [tuple(item.shape) for _, item in named_tensors(example)]
    if example is not None and not (len(shapes) == 1 and len(shapes[0]) == 4 and shapes[0][1] in (1, 3)):
        raise AlightError(
            f"Pre-processing is for one input of shape (batch, 1 or 3, height, width), and {name} has {shapes}. "
            "Without it, the model takes its arrays as they are."
        )
    preprocessing, photo = (
        declared.preprocessing(shapes[0][1:] if shapes else None, _channels(module)),
        skimage.data.chelsea(),
    )
    network = NormalisingNetwork(module, example or (torch.empty(0),), preprocessing, photo)
    x = network.normalised(torch.tensor(network.example["pixels"]))
    outputs = tried(name, module, network.with_inputs(x.clone()))
    network.outputs = ["output_pixels" if key == "pixels" else key for key in outputs]
    settings: dict[str, Any] = {"preprocessing": msgspec.to_builtins(preprocessing), "outputs": network.outputs}
    if declared.task:
        first = next(iter(outputs.values()))
        settings["classes"] = declared.class_names(_class_count(name, declared.task, first))
        settings["probabilities"] = _gives_probabilities(network, x)
    return ModelSpec(name, {"network": network}, declared.task or "picture", settings, [[photo]])


def _channels(module: nn.Module) -> int:
    first = next((part for part in module.modules() if isinstance(part, nn.Conv2d)), None)
    return 1 if first and first.in_channels == 1 else 3


def _class_count(name: str, task: str, first: Tensor) -> int:
    shape = list(first.shape)
    if task == "classification":
        fits, count, wanted = first.numel() == max([*shape[:2], 1]), first.numel(), "(1, classes)"
    else:
        count, wanted = shape[1] if len(shape) == 4 else 1, f"(1, classes, height, width), with up to {UNSEEN} classes"
        fits = len(shape) in (3, 4) and shape[0] == 1 and count <= UNSEEN and max(shape[-2:]) > 1
    if not (fits and first.is_floating_point()):
        raise AlightError(
            f"For {task}, the first output is scores of shape {wanted}; {name} gives {first.dtype} {shape}."
        )
    return max(count, 2)


def _gives_probabilities(network: NormalisingNetwork, x: Tensor) -> bool:
    """Then even wild inputs leave its first output between 0 and 1."""
    with torch.no_grad():
        firsts = (next(named_tensors(CalledNetwork.call(network, x * gain)))[1] for gain in (1, -1, 100, -100))
        return not any(bool(((first < 0) | (first > 1.0001)).any()) for first in firsts)
