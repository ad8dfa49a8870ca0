"""`change`: the Siamese network under the change task."""

from pathlib import Path

from torch import nn

from ..checkpoints import load_strictly, read_checkpoint
from ..spec import ModelSpec, PixelNetwork, check_size
from .drawn import drawn_estate
from .network import STRIDE, ChangeNet

TILE = (544, 544)
WEIGHTS = Path(__file__).with_name("weights.safetensors")


def build(weights: Path | None, size: tuple[int, int] = TILE) -> ModelSpec:
    check_size(size, STRIDE, 192, 2048)
    return detector(read_network(weights or WEIGHTS), size)


def read_network(path: Path) -> ChangeNet:
    load_strictly(module := ChangeNet(), read_checkpoint(path), path)
    return module


def detector(module: nn.Module, size: tuple[int, int] = TILE) -> ModelSpec:
    before, after = drawn_estate(size)
    network = PixelNetwork(module, {"before": before[None], "after": after[None]}, ["logits"])
    settings = {"size": list(size)}
    return ModelSpec(
        "change", {"detector": network}, "change", settings, [[before, after]], WEIGHTS.with_name("plan.json")
    )
