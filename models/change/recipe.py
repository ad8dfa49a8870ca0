"""Trains the change detector on crops of pairs in A/, B/ and label/."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...runtime.errors import AlightError
from ...runtime.progress import track
from ...runtime.tasks.change.result import STRIDE
from ...runtime.tasks.change.scenes import open_pair, read_window
from ...validation.data import read_data, training_split
from ...validation.masks import read_mask
from ...validation.metrics import metric_for
from ..recipe import Recipe
from ..spec import ModelSpec
from .augment import Pair, crop, pasted, photographed
from .model import WEIGHTS, detector, read_network
from .network import ChangeNet, enlarged

SIDE, LATE_SIDE, LATE = 192, 288, 0.85  # late crops are larger, so that attention learns to search further
ON_CHANGE, PASTED, UNCHANGED = 0.55, 0.15, 0.03  # shares of the crops
KEPT_PIXELS = 4e8  # decoded pairs in memory: 2.8 GB at most
SPACING = 8  # pixels between the places that a crop of a change can be centred on


class ChangeRecipe(Recipe):
    epochs, batch_size, learning_rate = 100, 8, 2e-3
    shipped = WEIGHTS

    def __init__(self, data: Path, weights: Path | None) -> None:
        self.module, self.metadata = read_network(weights) if weights else ChangeNet(), {}
        self.training, self.held_out = training_split(read_data(data, metric_for("change")))
        if bare := [example for example in self.training + self.held_out if example.label is None]:
            raise AlightError(f"{bare[0].paths[0]} has no label. Masks go in label/, beside A/ and B/.")
        places, areas = [], []
        for index, example in enumerate(track(self.training, "Reading labels")):
            mask, _ = read_mask(example.label)
            places.append(np.insert(np.argwhere(mask[::SPACING, ::SPACING])[:, ::-1] * SPACING, 0, index, axis=1))
            areas.append(mask.size)
        self._changes = np.concatenate(places)  # pair, x, y
        if not len(self._changes):
            raise AlightError(f"No training mask in {data} marks a change.")
        self._owners = np.repeat(np.arange(len(areas)), [math.ceil(area / SIDE**2) for area in areas])
        self._pair = functools.lru_cache(max(int(KEPT_PIXELS / np.mean(areas)), 2))(self._read)

    def __len__(self) -> int:
        """As many crops as would cover the pairs."""
        return len(self._owners)

    def batch(self, indices: Sequence[int], progress: float, random: np.random.Generator) -> Sequence[Tensor]:
        side, crops = SIDE if progress < LATE else LATE_SIDE, []
        for index in indices:
            if random.random() < ON_CHANGE:
                pair = self._about_a_change(side, random)
            else:
                whole = self._pair(self._owners[index])
                pair = crop(whole, random.uniform(0.05, 0.95, 2) * whole.mask.shape[::-1], side, random)
                if random.random() < PASTED / (1 - ON_CHANGE):
                    pair = pasted(pair, self._about_a_change(side, random), random)
            dates, mask = [pair[date] for date in random.permutation(2)], pair.mask
            if random.random() < UNCHANGED:
                dates, mask = dates[:1] * 2, np.zeros_like(mask)
            crops.append([*(photographed(date, random) for date in dates), mask])
        return [torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True)]

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        """Cross-entropy, and a Dice term over the whole batch, since few pixels change."""
        before, after, mask = batch
        logits = self.module(*(date.permute(0, 3, 1, 2) / 255 for date in (before, after)))
        logits, truth = enlarged(logits.float(), STRIDE)[:, 0], mask / 255
        found = logits.sigmoid()
        dice = (2 * (found * truth).sum() + 1) / (found.sum() + truth.sum() + 1)
        return F.binary_cross_entropy_with_logits(logits, truth) + 0.5 * (1 - dice)

    def spec(self, module: nn.Module) -> ModelSpec:
        return detector(module)

    def _about_a_change(self, side: int, random: np.random.Generator) -> Pair:
        index, *place = random.choice(self._changes)
        return crop(self._pair(index), place + random.uniform(-0.4, 0.4, 2) * side, side, random)

    def _read(self, index: int) -> Pair:
        example = self.training[index]
        before, after = read_window(open_pair(example.paths), np.s_[:, :])[0]
        mask, _ = read_mask(example.label)
        if mask.shape != before.shape[:2]:
            raise AlightError(f"The label {example.label} has another size than its pair.")
        return Pair(before, after, mask * np.uint8(255))


RECIPE = ChangeRecipe
