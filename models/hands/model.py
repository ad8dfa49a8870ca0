"""`hands`: the palm detector, then Google's 224 px landmark network."""

from pathlib import Path

import cv2
import numpy as np
from torch import nn

from ...runtime.tasks.hands import palms
from ..downloads import Published
from ..spec import ModelSpec, PixelNetwork
from .drawn import drawn_hands
from .network import HandLandmarks
from .palm import PalmDetector
from .weights import LANDMARKS_224, PALM, load_weights


def build(weights: Path | None) -> ModelSpec:
    return hand_model(Path(__file__).parent, HandLandmarks(), HandLandmarks.resolution, LANDMARKS_224, weights)


def hand_model(folder: Path, landmarks: nn.Module, size: int, published: Published, weights: Path | None) -> ModelSpec:
    palm, pictures = PalmDetector(), drawn_hands()
    load_weights([(palm, PALM), (landmarks, published)], weights)

    def example(side: int) -> dict[str, np.ndarray]:
        return {"image": cv2.resize(pictures[0], (side, side))[None]}

    networks = {
        "palm": PixelNetwork(palm, example(palms.SIZE), ["logits", "boxes"]),
        "landmarks": PixelNetwork(landmarks, example(size), ["flag", "handedness", "landmarks"]),
    }
    samples = [[picture] for picture in pictures]
    return ModelSpec(folder.name, networks, "hands", {"crop_size": size}, [*samples], folder / "plan.json")
