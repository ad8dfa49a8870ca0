"""Trains TransOSS in two stages: `pretrain` on optical–SAR pairs, then `finetune` on ships' identities."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...runtime.errors import AlightError
from ...runtime.tasks.ships import Chip
from ...runtime.tasks.ships.chips import MODALITIES, WORDS, identity_in, modality_in
from ...runtime.tasks.ships.task import HEIGHT, WIDTH, network_inputs
from ...validation.data import Example, read_data
from ...validation.metrics import metric_for
from ...validation.metrics.ships import DISTRACTOR, Sighting
from ..recipe import Recipe
from ..spec import ModelSpec
from .losses import contrastive_loss, triplet_loss
from .model import embedder
from .network import WIDTHS, TransOSS
from .weights import IMAGENET, fetched, read_network

STAGES = ("pretrain", "finetune")
INSTANCES = 4  # chips of one ship in a batch
EVERY, MOST_HELD_BACK = 5, 100  # every fifth ship judges the training, up to so many
SHIFT, ERASED = 10, (0.02, 1 / 3)  # pixels; and the share of a chip that noise may cover


class _Trainee(nn.Module):
    """With the parts that only training uses, under the authors' names."""

    def __init__(self, base: TransOSS, identities: int) -> None:
        super().__init__()
        width = base.cls_token.shape[-1]
        self.base, self.logit_scale = base, nn.Parameter(torch.tensor(1 / 0.07).log())
        self.bottleneck, self.classifier = nn.BatchNorm1d(width), nn.Linear(width, identities)
        nn.init.normal_(self.classifier.weight, std=0.001)


class ShipsRecipe(Recipe):
    epochs, batch_size, learning_rate = 60, 32, 1.5e-4

    def __init__(self, data: Path, weights: Path | None, stage: str = "finetune", width: str | None = None) -> None:
        if stage not in STAGES:
            raise AlightError(f"stage is {' or '.join(STAGES)}, not {stage!r}.")
        self._paired, self.metadata = stage == "pretrain", {"stage": stage}
        ships = self._ships_in(data)
        several = [index for index, chips in enumerate(ships) if len(chips) > 1]
        if len(several) < 4:
            kind = "optical–SAR pairs, as x_RGB.tif and x_SAR.tif" if self._paired else "ships with two chips or more"
            raise AlightError(
                f"This stage needs at least 4 {kind}, outside query and test folders. {data} has {len(several)}."
            )
        held_back = (several[::EVERY] if several[EVERY:] else several[:2])[:MOST_HELD_BACK]
        self.held_out = [chip._replace(label=Sighting(i, True, True)) for i in held_back for chip in ships[i]]
        self._ships = [chips for index, chips in enumerate(ships) if index not in held_back]
        self.training = [chip._replace(label=index) for index, chips in enumerate(self._ships) for chip in chips]
        base = read_network(weights, or_imagenet=True) if weights else TransOSS(WIDTHS[_checked(width)])
        if width and base.cls_token.shape[-1] != WIDTHS[_checked(width)]:
            raise AlightError(f"{weights} is {base.cls_token.shape[-1]} wide, and so not {width}.")
        self.module = self._trainee = _Trainee(base, 1 if self._paired else len(self._ships))

    @classmethod
    def usual_start(cls, width: str | None = None, **_: Any) -> Path:
        return fetched(IMAGENET[_checked(width)], "model.safetensors")

    def batch(self, indices: Sequence[int], progress: float, random: np.random.Generator) -> Sequence[Tensor]:
        """Of distinct ships, each with a chip of each modality or with several chips."""
        count = max(len(indices) // (2 if self._paired else INSTANCES), 2)
        drawn = [self.training[index].label for index in indices] + random.permutation(len(self._ships)).tolist()
        identities, chips = [], []
        for identity in list(dict.fromkeys(drawn))[:count]:
            own = [self._ships[identity][i] for i in random.permutation(len(self._ships[identity]))]
            pair = (next(chip for chip in own if modality_in(chip.paths[0]) == kind) for kind in MODALITIES)
            chosen = list(pair) if self._paired else (own * INSTANCES)[:INSTANCES]
            identities += [identity] * len(chosen)
            chips += [network_inputs(*Chip(*chip.paths).prepared()) for chip in chosen]
        pixels = np.stack([_augmented(chip["chip"][0], random) for chip in chips])
        facts = (np.concatenate([chip[name] for chip in chips]) for name in ("sar", "size"))
        return [torch.from_numpy(array) for array in (pixels, *facts, np.array(identities))]

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        *inputs, identities = batch
        trainee, features = self._trainee, self._trainee.base(*inputs).float()
        with torch.autocast(features.device.type, enabled=False):
            if self._paired:
                return contrastive_loss(features[::2], features[1::2], trainee.logit_scale)
            logits = trainee.classifier(trainee.bottleneck(features))
            return F.cross_entropy(logits, identities) + triplet_loss(features, identities)

    def spec(self, module: Any) -> ModelSpec:
        return embedder(module.base)

    def _ships_in(self, data: Path) -> list[list[Example]]:
        """A ship is known by its number; a pair also by the name that its two files share."""
        found = defaultdict(list)
        for chip in read_data(data, metric_for("ships")):
            if chip.split == "train":
                name = identity_in(path := chip.paths[0]) or (self._paired and _unmarked(path))
                if not name:
                    raise AlightError(f"{path} does not name its ship, as 0002_s05c1_RGB.tif does.")
                found[name].append(chip)
        ships = [chips for name, chips in found.items() if name != str(DISTRACTOR)]
        if self._paired:
            return [chips for chips in ships if {modality_in(chip.paths[0]) for chip in chips} >= set(MODALITIES)]
        return ships


def _checked(width: str | None) -> str:
    if width not in (None, *WIDTHS):
        raise AlightError(f"width is one of {', '.join(WIDTHS)}, not {width!r}.")
    return width or "base"


def _unmarked(path: Path) -> str:
    return re.sub(rf"(?<![a-z])({'|'.join(WORDS)})(?![a-z])", "*", str(path.with_suffix("")).casefold())


def _augmented(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Flipped, shifted, and in half the cases partly covered with noise."""
    top, left = random.integers(2 * SHIFT + 1, size=2)
    padded = np.pad(pixels[:, :: random.choice([-1, 1])], ((SHIFT, SHIFT), (SHIFT, SHIFT), (0, 0)))
    pixels = padded[top : top + HEIGHT, left : left + WIDTH]
    if random.random() < 0.5:
        sides = np.sqrt(
            random.uniform(*ERASED) * HEIGHT * WIDTH * np.exp(random.uniform(-1.2, 1.2) * np.array([1, -1]))
        )
        sides = np.minimum(sides, (HEIGHT, WIDTH)).astype(int)
        top, left = random.integers(np.array([HEIGHT, WIDTH]) - sides + 1)
        pixels[top : top + sides[0], left : left + sides[1]] = random.integers(256, size=(*sides, 3))
    return pixels


RECIPE = ShipsRecipe
