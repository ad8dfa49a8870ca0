"""The engines that run networks. Each is one module with an `open_session` and a `version`."""

import importlib
from collections import Counter
from collections.abc import Mapping
from types import ModuleType
from typing import Protocol

import numpy as np

from ..errors import AlightError

Arrays = dict[str, np.ndarray]

# The backend that runs each target.
BACKENDS = {"mobile": "litert", "cpu": "onnxruntime", "jetson": "tensorrt"}
NEEDS = {
    "mobile": "`pip install ai-edge-litert`",
    "cpu": "`pip install onnxruntime`",
    "jetson": "a GPU, TensorRT 10.3 or later, and `pip install cuda-bindings` or pycuda",
}


class Session(Protocol):
    """Named arrays in, named arrays out, which the caller then owns. Safe to call from any thread."""

    def __call__(self, inputs: Arrays, /) -> Arrays: ...


class Engine(Session, Protocol):
    """A session on one file. It takes the arrays that it needs from those that it is given."""

    def unaccelerated(self) -> Counter[str]:
        """The operators that run on slow fallback kernels."""
        ...


Sessions = Mapping[str, Session]


class MissingBackend(AlightError):
    pass


def backend_for(target: str) -> ModuleType:
    if target not in BACKENDS:
        raise MissingBackend(f"This Alight has no backend for the target {target!r}.")
    try:
        return importlib.import_module(f".{BACKENDS[target]}", __name__)
    except ImportError as error:
        raise MissingBackend(f"The {BACKENDS[target]} backend needs {NEEDS[target]} ({error}).") from error
