"""Trains on pairs of 16×16 patches of sharp photos, one of them blurred."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...runtime.errors import AlightError
from ...runtime.images import as_rgb, middle
from ...runtime.tasks.focus.windows import CELL, MARGIN, PATCH
from ...validation.data import read_data, spread, training_split
from ...validation.metrics import metric_for
from ..recipe import Recipe
from ..spec import ModelSpec
from .model import WEIGHTS, fusion, read_network
from .network import FocusNet

PAIRS = 100  # from each photo in an epoch: 20 for each of the five blurs
SEEN = PATCH + 2 * CELL * MARGIN  # a patch with what lies about it, as the network sees it in a whole picture
REACH = 15  # pixels that five blurs of 7×7 draw on
FLAT, TRIES = 1.0, 8  # a patch that blurring changes by fewer grey levels tells nothing
JUDGED, KEPT_PIXELS = 12, 1024


class FocusRecipe(Recipe):
    epochs, batch_size, learning_rate = 10, 64, 4e-4
    shipped = WEIGHTS
    name: ClassVar[str] = "focus"
    widths: ClassVar[tuple[int, int, int, int]] = (64, 128, 256, 256)

    def __init__(self, data: Path, weights: Path | None) -> None:
        self.network = read_network(weights) if weights else _fresh(FocusNet(*self.widths))
        self.module, self.metadata = self.network, {}
        training, held_out = training_split(read_data(data, metric_for("focus")))
        self.training, self.held_out = [item for item in training if len(item.paths) == 1], spread(held_out, JUDGED)
        if not self.training:
            raise AlightError(f"Training takes sharp photos, and {data} holds only stacks.")
        self._photo = functools.lru_cache(2048)(_read_grey)

    def __len__(self) -> int:
        return PAIRS * len(self.training)

    def batch(self, indices: Sequence[int], progress: float, random: np.random.Generator) -> Sequence[Tensor]:
        pairs = [patch_pair(self._photo(*self.training[index // PAIRS].paths), random) for index in indices]
        return [torch.from_numpy(np.concatenate(list(zip(*pairs, strict=True))))]

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        """Each pair counts in both orders."""
        features = self.network.branch(batch[0][:, None] / 255)[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
        sharp, blurred = self.network.terms(features).float().flatten(1).chunk(2)
        return (F.softplus(-sharp[:, 0] - blurred[:, 1]) + F.softplus(blurred[:, 0] + sharp[:, 1])).mean() / 2

    def spec(self, module: Any) -> ModelSpec:
        return fusion(self.name, module)


def patch_pair(photo: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Half have one of the article's five blurs. The others differ less, as neighbours in a real stack do."""
    side, inner = SEEN + 2 * REACH, np.s_[REACH:-REACH, REACH:-REACH]
    sharp = blurred = photo
    for _ in range(TRIES):
        top, left = random.integers(np.array(photo.shape) - side + 1)
        sharp = np.rot90(photo[top : top + side, left : left + side], int(random.integers(4))) * np.float32(1)
        if random.random() < 0.5:
            blurred = sharp
            for _ in range(random.integers(1, 6)):
                blurred = cv2.GaussianBlur(blurred, (7, 7), 2)
        else:
            soft = random.uniform(0.1, 1.6)
            sharp, blurred = (cv2.GaussianBlur(sharp, (0, 0), s) for s in (soft, soft + random.uniform(0.4, 1.5)))
        if np.abs(sharp - blurred)[inner].mean() > FLAT:
            break
    pair = np.stack([sharp[inner], blurred[inner]]) * random.uniform(0.6, 1.1)
    pair += random.normal(0, random.uniform(0, 1.5), pair.shape)  # a sensor's noise is sharp in both
    first, second = np.rint(pair.clip(0, 255)).astype(np.uint8)
    return first, second


def _fresh(network: FocusNet) -> FocusNet:
    """Xavier's weights and no biases, as in the article. The first kernels start blind to brightness."""
    for layer in network.modules():
        if isinstance(layer, (nn.Conv2d, nn.Linear)) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    kernels = nn.init.normal_(network.get_parameter("branch.0.weight").data)
    kernels -= kernels.mean((2, 3), keepdim=True)
    return network


def _read_grey(path: Path) -> np.ndarray:
    grey = middle(cv2.cvtColor(as_rgb(path), cv2.COLOR_RGB2GRAY), KEPT_PIXELS, KEPT_PIXELS)
    lacking = (SEEN + 2 * REACH - np.array(grey.shape)).clip(0)
    return np.pad(grey, [(0, count) for count in lacking], "symmetric")


RECIPE = FocusRecipe
