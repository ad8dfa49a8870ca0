"""Samples with PyTorch's answers, and how far a set of sessions lies from them."""

import functools
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .backends import Arrays, Session, Sessions
from .bundle import Bundle, Deviation
from .networks import EngineRefuses
from .tasks import make_task, task_class

# How far an output may lie from PyTorch's, as a share of its size. INT8 adds what its plan measured.
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "int8": 1e-2}
NEGLIGIBLE = 1e-7
FAR = 1e30  # stands for infinity, which JSON lacks


class Gap(msgspec.Struct):
    deviation: float
    limit: float

    @property
    def share(self) -> float:
        return self.deviation / self.limit

    @property
    def passed(self) -> bool:
        return self.deviation <= self.limit


def failures(gaps: dict[str, Gap]) -> list[str]:
    return [
        f"{name} is off by {gap.deviation:.3g}, past {gap.limit:.3g}" for name, gap in gaps.items() if not gap.passed
    ]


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
        arrays: dict[str, Any] = {f"input/{index}": array for index, array in enumerate(self.inputs)}
        for index, call in enumerate(self.calls):
            for side in ("inputs", "outputs"):
                arrays |= {f"call/{index}/{call.network}/{side}/{k}": v for k, v in getattr(call, side).items()}
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)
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
    samples = [Sample.decode(bundle.read(name)) for name in bundle.manifest.samples]
    _rehearse(bundle, samples)
    return samples


def _rehearse(bundle: Bundle, samples: list[Sample]) -> None:
    """No hash covers the manifest itself, so see that its settings make the task ask what PyTorch was asked."""
    manifest, calls = bundle.manifest, {call.network: call for sample in samples for call in sample.calls}

    def answer(call: Call, inputs: Arrays) -> Arrays:
        if any(inputs[name].shape != array.shape for name, array in call.inputs.items()):
            raise ValueError(f"{call.network} takes other shapes")
        return call.outputs

    task_class(manifest.task)
    try:
        sessions = {network: functools.partial(answer, calls[network]) for network in manifest.signatures}
        task = make_task(manifest.task, sessions, manifest.settings)
        task(task.prepare(samples[0].inputs))
    except Exception as error:
        raise bundle.damaged(f"its manifest does not fit its samples ({error})") from error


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


def _median(distances: list[float]) -> float:
    return median_low(distances) if np.isfinite(distances).all() else np.inf


@dataclass
class Deviations:
    """Gathers, for each "network.output", how far sessions lie from recorded calls."""

    distances: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    magnitudes: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def replay(self, sessions: Sessions, calls: Iterable[Call]) -> "Deviations":
        for call in calls:
            try:
                self.add(call, sessions[call.network](call.inputs))
            except Exception as error:  # engines share no class of error
                raise EngineRefuses(f"{call.network}: {error}") from error
        return self

    def add(self, call: Call, outputs: Arrays) -> None:
        for name, expected in call.outputs.items():
            self.distances[f"{call.network}.{name}"].append(distance(expected, outputs[name]))
            self.magnitudes[f"{call.network}.{name}"].append(rms(expected[np.isfinite(expected)]))

    def summary(self) -> dict[str, Deviation]:
        return {name: Deviation(_median(found), max(found)) for name, found in self.distances.items()}

    def against(self, precision: str, expected: dict[str, Deviation]) -> dict[str, Gap]:
        gaps = {}
        for name, found in self.distances.items():
            limit = TOLERANCES[precision] * rms(np.array(self.magnitudes[name])) + NEGLIGIBLE
            limit += expected[name].limit(len(found)) if name in expected else 0
            # Sound INT8 is now and then far off where a sigmoid is steep. A fault shows in most calls.
            deviation = _median(found) if precision == "int8" else rms(np.array(found))
            gaps[name] = Gap(min(deviation, FAR), limit)
        return gaps
