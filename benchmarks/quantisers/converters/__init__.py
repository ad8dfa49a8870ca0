"""The peers' converters. Each runs in its own environment, as `python -m NAME FOLDER SETTING OUTPUT`.

FOLDER holds the network in float and the calibration crops, under the names below.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

PROGRAM, ONNX, CROPS = "network.pt2", "network.onnx", "crops.npy"
OUTPUTS = ["flag", "handedness", "landmarks"]


def as_floats(crop: np.ndarray, channels_last: bool = False) -> np.ndarray:
    """From uint8 NHWC to what the PyTorch module takes."""
    return np.ascontiguousarray(crop if channels_last else crop.transpose(0, 3, 1, 2), np.float32) / 255


def shift(found: np.ndarray, expected: np.ndarray, side: int) -> float:
    """The mean distance between two sets of landmarks, in pixels of a crop of that side."""
    return float(np.linalg.norm((found - expected)[..., :2], axis=-1).mean() * side)


def serve(convert: Callable[[Path, np.ndarray, str, Path], None]) -> None:
    folder, setting, output = sys.argv[1:]
    convert(Path(folder), np.load(Path(folder, CROPS)), setting, Path(output))
