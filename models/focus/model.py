"""`focus`: the article's network under the focus task."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ...runtime.backends import Arrays
from ...runtime.errors import AlightError
from ...runtime.tasks.focus.windows import CELL
from ...validation.defocus import defocused
from ..checkpoints import load_strictly, read_checkpoint, without_wrappers
from ..spec import ModelSpec, PixelNetwork, check_size
from .matlab import read_matlab
from .network import FocusNet

TILE = (272, 272)
WEIGHTS = Path(__file__).with_name("weights.safetensors")


class _Sharpness(PixelNetwork):
    """Export captures every layer. PyTorch's own answers come from the folded network, in a fifteenth of the time."""

    def session(self, inputs: Arrays) -> Arrays:
        return self._folded[0].session(inputs)

    @cached_property
    def _folded(self) -> tuple[PixelNetwork]:
        assert isinstance(self.module, FocusNet)
        return (PixelNetwork(self.module.folded(), self.example, self.outputs),)


def build(weights: Path | None, size: tuple[int, int] = TILE) -> ModelSpec:
    return fusion("focus", read_network(weights or WEIGHTS), size, WEIGHTS.with_name("plan.json"))


def read_network(path: Path) -> FocusNet:
    """As wide as the file says."""
    state = read_matlab(path) if path.suffix.lower() == ".mat" else without_wrappers(read_checkpoint(path))
    try:
        first, second, third, both = [
            state[f"{layer}.bias"].numel() for layer in ("branch.0", "branch.2", "branch.5", "feature")
        ]
    except KeyError as error:
        raise AlightError(f"{path} does not fit FocusNet: it has no {error}.") from error
    load_strictly(module := FocusNet(first, second, third, both // 2), state, path)
    return module


def fusion(name: str, module: FocusNet, size: tuple[int, int] = TILE, plan: Path | None = None) -> ModelSpec:
    check_size(size, CELL, 64, 2048)
    random = np.random.default_rng(0)
    shots = defocused(_drawn_leaves(size, random), random)
    network = _Sharpness(module, {"grey": shots[0][None, :, :, 1:2].copy()}, ["terms"])
    return ModelSpec(name, {"sharpness": network}, "focus", {"size": list(size)}, [shots], plan)


def _drawn_leaves(size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Discs of all sizes on top of one another, whose edges are spread as a photo's are."""
    picture = np.full((*size[::-1], 3), 128, np.uint8)
    for radius in np.geomspace(60, 2, size[0] * size[1] // 200).astype(int).tolist():
        colour = random.normal(128, 25) + random.normal(0, 15, 3)
        cv2.circle(picture, random.integers(size).tolist(), radius, colour.tolist(), cv2.FILLED, cv2.LINE_AA)
    return picture
