"""Samples with PyTorch's answers, and how far a set of sessions lies from them."""

import io
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .backends import Arrays, Session, Sessions
from .bundle import Bundle, Deviation


class Call(NamedTuple):
    network: str
    inputs: Arrays
    outputs: Arrays


def recording(sessions: Sessions, calls: list[Call]) -> Sessions:
    """The same sessions, appending every call to `calls`."""

    def record(network: str) -> Session:
        def session(inputs: Arrays) -> Arrays:
            calls.append(Call(network, inputs, sessions[network](inputs)))
            return calls[-1].outputs

        return session

    return {network: record(network) for network in sessions}


@dataclass
class Sample:
    """What a task was given, and each call that it then made to PyTorch."""

    inputs: list[np.ndarray]
    calls: list[Call]

    def encode(self) -> bytes:
        arrays = {f"input/{index}": array for index, array in enumerate(self.inputs)}
        for index, call in enumerate(self.calls):
            for side in ("inputs", "outputs"):
                arrays |= {f"call/{index}/{call.network}/{side}/{k}": v for k, v in getattr(call, side).items()}
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def decode(cls, data: bytes) -> "Sample":
        inputs, calls = [], {}
        for key, array in np.load(io.BytesIO(data), allow_pickle=False).items():
            if key.startswith("input/"):
                inputs.append(array)
            else:
                _, index, network, side, name = key.split("/", 4)
                getattr(calls.setdefault(index, Call(network, {}, {})), side)[name] = array
        return cls(inputs, list(calls.values()))


def stored_samples(bundle: Bundle) -> list[Sample]:
    return [Sample.decode(bundle.read(name)) for name in bundle.manifest.samples]


def rms(array: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(array, dtype=np.float64)))) if array.size else 0.0


def distance(expected: np.ndarray, actual: np.ndarray) -> float:
    """The root mean square difference. Another shape, or a NaN or infinity on one side only, is infinitely far."""
    finite = np.isfinite(expected)
    if expected.shape != actual.shape or not np.isfinite(actual[finite]).all():
        return np.inf
    if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
        return np.inf
    return rms(expected[finite].astype(np.float64) - actual[finite])


@dataclass
class Deviations:
    """Gathers, for each "network.output", how far sessions lie from recorded calls."""

    distances: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def replay(self, sessions: Sessions, calls: list[Call]) -> None:
        for call in calls:
            outputs = sessions[call.network](call.inputs)
            for name, expected in call.outputs.items():
                self.distances[f"{call.network}.{name}"].append(distance(expected, outputs[name]))

    def summary(self) -> dict[str, Deviation]:
        return {name: Deviation(rms(np.array(found)), max(found)) for name, found in self.distances.items()}

    def against(self, expected: dict[str, Deviation]) -> dict[str, tuple[float, float]]:
        """Each output's deviation, and its limit."""
        return {
            name: (found.typical, expected[name].limit(len(self.distances[name])))
            for name, found in self.summary().items()
        }
