"""A user's own network: arrays in, shaped as the module takes them, and a dict of its outputs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..backends import Arrays, Sessions
from ..errors import AlightError
from ..timing import Stopwatch
from . import Inputs, Result, Task


class Tensors(dict[str, np.ndarray], Result):
    """The module's outputs, in its order."""

    def arrays(self) -> Arrays:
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
        inputs = list(self._flattened(inputs, list(self.inputs)))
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

    def _flattened(self, items: Sequence[Any], names: list[str]) -> Iterator[Any]:
        """The arrays in tuples and dicts, in the module's order. Each takes the first of `names`."""
        for item in items:
            if isinstance(item, Mapping):
                left = {str(key): value for key, value in item.items()}
                while left:
                    fitting = [key for key in left if names and f"_{key}_" in f"_{names[0]}_"]
                    if not fitting:
                        raise AlightError(f"The key {min(left)!r} fits none of the inputs: {', '.join(self.inputs)}.")
                    key = max(fitting, key=lambda key: (names[0].endswith(key), len(key)))
                    yield from self._flattened([left.pop(key)], names)
            elif isinstance(item, (tuple, list)) and any(isinstance(x, Mapping) or hasattr(x, "shape") for x in item):
                yield from self._flattened(item, names)
            else:
                del names[:1]
                yield item.detach().cpu() if hasattr(item, "detach") else item  # pyright: ignore

    def _read(self, path: str | os.PathLike[str]) -> Inputs:
        try:
            stored = np.load(path, allow_pickle=False)
            return [stored] if isinstance(stored, np.ndarray) else [stored[name] for name in self.inputs]
        except Exception as error:  # NumPy passes on whatever zipfile and zlib raise
            names = ", ".join(self.inputs)
            raise AlightError(f"Cannot read {path} as a .npy or .npz file with the arrays {names}: {error}") from error


TASK = TensorsTask
