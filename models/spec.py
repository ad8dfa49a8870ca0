"""What Alight needs to know of a model: its PyTorch networks, and the task that runs them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..runtime.backends import Arrays, Sessions
from ..runtime.errors import AlightError
from ..runtime.tasks import Inputs, Task, make_task


class Network(nn.Module):
    """A module with named inputs and a flat tuple of named outputs."""

    def __init__(self, module: nn.Module, example: Arrays, outputs: list[str]) -> None:
        super().__init__()
        self.module, self.example, self.outputs = module, example, outputs
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor for _, tensor in named_tensors(self.call(*inputs)))

    def call(self, *inputs: Tensor) -> Any:
        return self.module(*inputs)

    def session(self, inputs: Arrays) -> Arrays:
        with torch.no_grad():
            found = self(*(torch.tensor(inputs[name]) for name in self.example))
        return {name: tensor.numpy().copy() for name, tensor in zip(self.outputs, found, strict=True)}


class PixelNetwork(Network):
    """Takes pixels as cameras give them, uint8 and channels last, and hands the module RGB in [0, 1]."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return super().forward(*((pixels.float() / 255).permute(0, 3, 1, 2) for pixels in inputs))


@dataclass(frozen=True)
class ModelSpec:
    name: str
    networks: Mapping[str, Network]
    task: str
    settings: dict[str, Any]
    samples: list[Inputs]  # for self-tests; never for calibration
    plan: Path | None = None  # shipped for the default weights

    @cached_property
    def weights(self) -> str:
        """A hash of the parameters themselves, whichever file they came from."""
        digest = hashlib.sha256()
        for network in self.networks.values():
            for name, tensor in network.module.state_dict().items():
                digest.update(name.encode())
                digest.update(tensor.contiguous().view(-1).view(torch.uint8).numpy())
        return digest.hexdigest()

    @property
    def sessions(self) -> Sessions:
        return {name: network.session for name, network in self.networks.items()}

    def task_on(self, sessions: Sessions) -> Task[Any]:
        return make_task(self.task, sessions, self.settings)


def check_size(size: tuple[int, int], multiple: int, least: int, most: int) -> None:
    if not all(side % multiple == 0 and least <= side <= most for side in size):
        raise AlightError(
            f"Each side of --size is a multiple of {multiple} from {least} to {most}, not {size[0]}x{size[1]}."
        )


def named_tensors(result: Any, name: str = "") -> Iterator[tuple[str, Tensor]]:
    """The tensors in what a module returns, at any depth, named by their keys, fields or places."""
    if isinstance(result, Tensor):
        yield name or "output", result
    elif isinstance(result, Mapping) or hasattr(result, "_asdict"):
        for key, item in (result if isinstance(result, Mapping) else result._asdict()).items():
            yield from named_tensors(item, f"{name}_{key}" if name else str(key))
    elif is_dataclass(result):
        yield from named_tensors({item.name: getattr(result, item.name) for item in fields(result)}, name)
    elif isinstance(result, (tuple, list)):
        for index, item in enumerate(result):
            yield from named_tensors(item, f"{name or 'output'}_{index}")
