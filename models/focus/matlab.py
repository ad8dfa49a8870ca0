"""Reads the authors' .mat files: the full network, and the slim one that has no 256-wide layer."""

from pathlib import Path

import numpy as np
import scipy.io
import torch
from torch import Tensor

from ...runtime.errors import AlightError

BRANCH = {"b1_1": "branch.0", "b1_2": "branch.2", "b1_3": "branch.5"}


def read_matlab(path: Path) -> dict[str, Tensor]:
    """As `FocusNet` names them. The authors' code adds no bias after the branches, so this reads none."""
    try:
        stored = scipy.io.loadmat(path)
        state = {}
        for theirs, ours in BRANCH.items():
            state[f"{ours}.weight"] = _kernels(stored[f"weights_{theirs}"], 3)
            state[f"{ours}.bias"] = stored[f"biases_{theirs}"].ravel()
        full = "weights_feature" in stored
        feature = _kernels(stored["weights_feature" if full else "weights_output"], 8)
        state["feature.weight"] = np.concatenate(np.split(feature, 2, axis=1))
        state["feature.bias"], state["output.bias"] = np.zeros(2 * len(feature)), np.zeros(2)
        state["output.weight"] = stored["weights_output"].reshape(-1, 2).T if full else np.eye(2)
    except KeyError as error:
        raise AlightError(f"{path} is not a model of the multi-focus article: it has no {error}.") from error
    except Exception as error:  # each layer of the reader has errors of its own
        raise AlightError(f"Cannot read {path} as a MATLAB file of version 7 or older: {error}") from error
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in state.items()}


def _kernels(array: np.ndarray, side: int) -> np.ndarray:
    """From (in, side², out), column by column, to (out, in, row, column)."""
    return array.reshape(-1, side, side, array.shape[-1]).transpose(3, 0, 2, 1)
