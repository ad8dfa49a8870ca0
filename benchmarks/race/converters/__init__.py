"""The peers' own converters. Each runs in its peer's environment, as `python -m NAME FOLDER SETTING OUTPUT`.

FOLDER holds the network as PyTorch exports it, and inputs to calibrate on, under the names below.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

PROGRAM, ONNX, FEEDS = "network.pt2", "network.onnx", "feeds.npz"

Feed = dict[str, np.ndarray]


def read_feeds(folder: Path) -> list[Feed]:
    stacks = dict(np.load(folder / FEEDS))
    return [dict(zip(stacks, arrays, strict=True)) for arrays in zip(*stacks.values(), strict=True)]


def serve(convert: Callable[[Path, list[Feed], str, Path], None]) -> None:
    folder, setting, output = sys.argv[1:]
    convert(Path(folder), read_feeds(Path(folder)), setting, Path(output))
