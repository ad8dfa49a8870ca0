"""`fire`: PDENet under the detection task."""

from pathlib import Path
from typing import Annotated

import msgspec
from torch import nn

from ...runtime.errors import AlightError
from ...runtime.tasks.detection.letterbox import letterbox
from ..checkpoints import load_strictly, read_checkpoint, read_metadata
from ..spec import ModelSpec, PixelNetwork, check_size
from .drawn import drawn_fire
from .network import PDENet

CLASSES = ["fire", "smoke"]
SIDE = 320
WEIGHTS = Path(__file__).with_name("weights.safetensors")


def build(weights: Path | None, size: tuple[int, int] = (SIDE, SIDE)) -> ModelSpec:
    check_size(size, 32, 64, 2048)
    return detector(*read_detector(weights or WEIGHTS), size)


def read_detector(path: Path) -> tuple[PDENet, list[str]]:
    """A checkpoint that does not name its classes has fire and smoke."""
    state = read_checkpoint(path)
    try:
        named = read_metadata(path).get("classes")
        classes = (
            msgspec.json.decode(named, type=Annotated[list[str], msgspec.Meta(min_length=1)]) if named else CLASSES
        )
    except msgspec.DecodeError as error:
        raise AlightError(f"{path} does not name its classes in a list: {error}.") from error
    if (count := len(state.get("classes.0.bias", classes))) != len(classes):
        raise AlightError(f"{path} has {count} classes, and names {len(classes) if named else 'none'} of them.")
    load_strictly(module := PDENet(len(classes)), state, path)
    return module, classes


def detector(module: nn.Module, classes: list[str], size: tuple[int, int] = (SIDE, SIDE)) -> ModelSpec:
    pictures = [drawn_fire(), drawn_fire((300, 400), seed=1)]
    network = PixelNetwork(module, {"image": letterbox(pictures[0], *size).pixels}, ["logits", "sides"])
    settings = {"size": list(size), "classes": classes}
    samples = [[picture] for picture in pictures]
    return ModelSpec("fire", {"detector": network}, "detection", settings, [*samples], WEIGHTS.with_name("plan.json"))
