"""`blazehand`: the palm detector, then the 256 px BlazeHand."""

from pathlib import Path

from ..hands.model import hand_model
from ..hands.weights import LANDMARKS_256
from ..spec import ModelSpec
from .network import BlazeHand


def build(weights: Path | None) -> ModelSpec:
    return hand_model(Path(__file__).parent, BlazeHand(), BlazeHand.resolution, LANDMARKS_256, weights)
