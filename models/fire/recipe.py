"""Trains PDENet on boxes in the YOLO layout."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...runtime.errors import AlightError
from ...runtime.images import as_rgb, size_within
from ...runtime.progress import log
from ...runtime.tasks.detection.boxes import cells
from ...runtime.tasks.detection.letterbox import resized
from ...validation.data import read_data, training_split
from ...validation.metrics import metric_for
from ...validation.yolo import read_names
from ..recipe import Recipe
from ..spec import ModelSpec
from .augment import compose
from .head import ElasticConv
from .loss import detection_loss
from .model import CLASSES, SIDE, WEIGHTS, detector, read_detector
from .network import PDENet

# From scratch, early steps learn as much from small pictures: until this progress, their side and a photo's span.
GROWTH = ((0.45, 192, 224), (0.78, 256, 288))
RIGID_UNTIL, MOSAIC_UNTIL = 0.6, 0.85
KEPT_SIDE, KEPT_PHOTOS = 448, 4096  # decoded photos in memory: 2.5 GB at most


class FireRecipe(Recipe):
    epochs, batch_size, learning_rate = 100, 16, 2e-3
    shipped = WEIGHTS

    def __init__(self, data: Path, weights: Path | None) -> None:
        start, known = read_detector(weights) if weights else (None, CLASSES)
        source, self.classes = (data.exists() and read_names(data)) or (None, known)
        if source:
            log.info("The classes, from %s: %s.", source, ", ".join(self.classes))
        else:
            log.warning("No data.yaml or classes.txt names the classes, so they are: %s.", ", ".join(self.classes))
        self.metadata = {"classes": json.dumps(self.classes)}
        self.training, self.held_out = training_split(
            read_data(data, metric_for("detection", {"classes": self.classes}))
        )
        for kind, examples in (("training", self.training), ("held-out", self.held_out)):
            if not any(example.label and len(example.label.classes) for example in examples):
                raise AlightError(f"No {kind} image in {data} has a box. Labels are .txt files under labels/.")
        self.module = start.for_classes(known, self.classes) if start else PDENet(len(self.classes))
        self._from_scratch = start is None
        self._photo = functools.lru_cache(KEPT_PHOTOS)(_read_small)

    def batch(self, indices: Sequence[int], progress: float, random: np.random.Generator) -> Sequence[Tensor]:
        stages = (stage for until, *stage in GROWTH if self._from_scratch and progress < until)
        (side, span), pictures = next(stages, (SIDE, SIDE)), []
        for index in indices:
            mosaic = progress < MOSAIC_UNTIL and random.random() < 0.5
            chosen = random.permutation([index, *random.integers(len(self.training), size=3 * mosaic)])
            photos: list[Any] = [(self._photo(*self.training[i].paths), self.training[i].label) for i in chosen]
            jitter = 0.4 if progress < MOSAIC_UNTIL else 0.25
            pictures.append(compose(photos, side, span * (0.7 if mosaic else 1), jitter, random))
        pixels = torch.from_numpy(np.stack([picture for picture, _ in pictures]))
        # Each list ends in an empty box, so that a batch without objects has the usual shape.
        boxes = [torch.tensor(np.vstack([found.boxes, np.zeros(4)]), dtype=torch.float32) for _, found in pictures]
        classes = [torch.tensor([*found.classes, 0]) for _, found in pictures]
        return pixels, pad_sequence(boxes, batch_first=True), pad_sequence(classes, batch_first=True)

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        pixels, boxes, classes = batch
        for layer in self.module.modules():
            if isinstance(layer, ElasticConv):
                layer.rigid = self._from_scratch and progress < RIGID_UNTIL
        logits, sides = self.module(pixels.permute(0, 3, 1, 2) / 255)
        with torch.autocast(pixels.device.type, enabled=False):
            return detection_loss(logits, sides, boxes.new_tensor(cells(*pixels.shape[1:3])), boxes, classes)

    def spec(self, module: nn.Module) -> ModelSpec:
        return detector(module, self.classes)


def _read_small(path: Path) -> np.ndarray:
    photo = as_rgb(path)
    return resized(photo, *size_within(photo, KEPT_SIDE))


RECIPE = FireRecipe
