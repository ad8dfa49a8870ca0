"""`ships`: TransOSS under the ships task."""

from pathlib import Path

import cv2
import numpy as np

from ...runtime.tasks.ships import Chip
from ...runtime.tasks.ships.task import network_inputs
from ..spec import ModelSpec, Network
from .network import TransOSS
from .weights import PUBLISHED, fetched, is_fetched, read_network


def build(weights: Path | None) -> ModelSpec:
    return embedder(read_network(weights or fetched(*PUBLISHED)))


def weights_at_hand() -> bool:
    return is_fetched(*PUBLISHED)


def embedder(module: TransOSS) -> ModelSpec:
    samples = [_drawn_ship(modality).prepared() for modality in ("optical", "sar")]
    network = Network(module, network_inputs(*samples[1]), ["features"])
    return ModelSpec("ships", {"embedder": network}, "ships", {}, [*samples])


def _drawn_ship(modality: str) -> Chip:
    """A hull with hatches, on water; for radar, as speckle."""
    random = np.random.default_rng(0)
    picture = np.full((260, 52, 3), (25, 50, 65), np.uint8)
    cv2.fillPoly(picture, [np.array([(26, 6), (43, 40), (43, 250), (9, 250), (9, 40)])], (150, 85, 70), cv2.LINE_AA)
    for top in range(46, 230, 27):
        cv2.rectangle(picture, (14, top), (38, top + 19), random.integers(90, 230, 3).tolist(), cv2.FILLED)
    if modality == "sar":
        return Chip((picture[..., 0] / 255) ** 2 * random.rayleigh(size=picture.shape[:2]), modality)
    return Chip((picture + random.normal(0, 4, picture.shape)).clip(0, 255).astype(np.uint8), modality)
