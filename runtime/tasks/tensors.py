"""A user's own network: arrays in, shaped as the module takes them, and a dict of its outputs."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..backends import Arrays, Sessions
from ..errors import AlightError
from ..timing import Stopwatch
from . import Inputs, Task


class Tensors(dict[str, np.ndarray]):
    """The module's outputs, in its order."""

    timings: dict[str, float]

    def arrays(self) -> Arrays:
        return self

    summary = arrays

    def with_red_and_blue_swapped(self) -> "Tensors":
        return self


class TensorsTask(Task[Tensors]):
    draws = takes_video = False
    saves = (".npz",)
    suffixes: ClassVar[set[str]] = {".npy", ".npz"}

    def __init__(self, sessions: Sessions, inputs: dict[str, dict[str, Any]], outputs: list[str]) -> None:
        super().__init__(sessions)
        self.inputs, self.outputs = inputs, outputs

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        """Takes one array for each input, or the path of a .npy file, or of an .npz file that holds them by name."""
        source = "Here"
        if len(inputs) == 1 and isinstance(inputs[0], (str, os.PathLike)):
            source, inputs = f"In {inputs[0]}", self._read(inputs[0])
        if len(inputs) != len(self.inputs):
            raise AlightError(f"{source} there are {len(inputs)} arrays; the model takes: {', '.join(self.inputs)}.")
        arrays = []
        for array, (name, wanted) in zip(map(np.asarray, inputs), self.inputs.items(), strict=True):
            if list(array.shape) != wanted["shape"] or array.dtype.kind != np.dtype(wanted["dtype"]).kind:
                raise AlightError(
                    f"{source}, {name!r} is {array.dtype} {array.shape}; "
                    f"the model takes {wanted['dtype']} {tuple(wanted['shape'])}."
                )
            arrays.append(np.array(array, wanted["dtype"], order="C"))
        return arrays

    def run(self, inputs: Inputs, clock: Stopwatch) -> Tensors:
        found = self.infer("network", dict(zip(self.inputs, inputs, strict=True)), clock)
        return Tensors({name: found[name] for name in self.outputs})

    def excerpt(self, inputs: Inputs) -> Inputs:
        return inputs

    def _read(self, path: str | os.PathLike[str]) -> Inputs:
        try:
            stored = np.load(path, allow_pickle=False)
            return [stored] if isinstance(stored, np.ndarray) else [stored[name] for name in self.inputs]
        except Exception as error:  # NumPy passes on whatever zipfile and zlib raise
            names = ", ".join(self.inputs)
            raise AlightError(f"Cannot read {path} as a .npy or .npz file with the arrays {names}: {error}") from error


TASK = TensorsTask
