"""What a model brings to `alight train`: its data and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ..validation.data import Example
from .spec import ModelSpec


class Recipe(ABC):
    """Made from a data folder and the weights to start from, or None for a fresh start. `progress` runs from 0 to 1."""

    epochs: ClassVar[int]
    batch_size: ClassVar[int]
    learning_rate: ClassVar[float]
    shipped: ClassVar[Path]

    module: nn.Module
    metadata: dict[str, str]  # stored with the weights
    training: list[Example]
    held_out: list[Example]

    @classmethod
    def usual_start(cls, **settings: Any) -> Path:
        """The weights that a run begins with unless it is told otherwise."""
        return cls.shipped

    def __len__(self) -> int:
        """The samples in an epoch, which `batch` takes the indices of."""
        return len(self.training)

    @abstractmethod
    def batch(self, indices: Sequence[int], progress: float, random: np.random.Generator) -> Sequence[Tensor]: ...

    @abstractmethod
    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor: ...

    @abstractmethod
    def spec(self, module: nn.Module) -> ModelSpec:
        """How to run a copy of the module as users will."""
