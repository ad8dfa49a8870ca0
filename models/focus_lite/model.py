"""`focus-lite`: the same network and task as `focus`, much narrower."""

from pathlib import Path

from ..focus.model import TILE, fusion, read_network
from ..spec import ModelSpec

WEIGHTS = Path(__file__).with_name("weights.safetensors")


def build(weights: Path | None, size: tuple[int, int] = TILE) -> ModelSpec:
    return fusion("focus-lite", read_network(weights or WEIGHTS), size, WEIGHTS.with_name("plan.json"))
