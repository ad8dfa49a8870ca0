"""A precision plan: readable data under the model's own layer names, tied to its weights."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from ..runtime.bundle import Deviation
from ..runtime.errors import AlightError
from ..runtime.formats import read_document
from ..runtime.machine import Machine

FORMAT = 2
LayerId = tuple[str, str]  # network, layer

Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
Gain = Annotated[float, msgspec.Meta(ge=1, le=1e6)]


class LayerPlan(msgspec.Struct, forbid_unknown_fields=True):
    precision: Literal["int8", "float"]
    range: tuple[Finite, Finite]  # of its output, after the gains

    def __post_init__(self) -> None:
        if self.range[0] > self.range[1]:
            raise ValueError("a range runs from low to high")


class Channels(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What was measured for each channel of one weighted layer."""

    input_means: list[Finite] = []  # for bias correction
    gains: list[Gain] = []  # equalisation: each output channel is scaled up by this, and down again where it is read


class Evidence(msgspec.Struct):
    """What was measured when the plan was made, and where."""

    machine: Machine
    engines: list[str]
    metric: str
    max_drop: float
    calibration_samples: int
    search_samples: int
    drops: dict[str, float]  # by variant, on the search samples
    milliseconds: dict[str, float]  # by variant, for one of those samples on one thread
    expected: dict[str, dict[str, Deviation]]  # by variant, then "network.output": on the search samples
    expected_on_examples: dict[str, dict[str, Deviation]]  # and on the model's own example inputs


class Plan(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    model: str
    weights: str
    keep_float: list[str] = []  # patterns such as "landmarks:blocks.0.*", which override the layers' precision
    jetson_float: list[str] = []  # "network:layer": those that TensorRT's symmetric INT8 would harm too much
    evidence: Evidence | None = None
    layers: dict[str, dict[str, LayerPlan]]
    channels: dict[str, dict[str, Channels]]

    @classmethod
    def read(cls, path: Path, weights: str | None = None) -> "Plan":
        plan = read_document(path, cls, FORMAT)
        if weights not in (None, plan.weights):
            raise AlightError(f"{path} is a plan for other weights (of {plan.model}). Calibrate with --data instead.")
        return plan

    def int8_layers(self) -> list[LayerId]:
        everything = [(network, name) for network, layers in self.layers.items() for name in layers]
        kept = matching(self.keep_float, everything)
        return [key for key in everything if self.layers[key[0]][key[1]].precision == "int8" and key not in kept]

    def on_jetson(self) -> "Plan":
        return self.with_int8({key for key in self.int8_layers() if ":".join(key) not in self.jetson_float})

    def with_int8(self, chosen: Collection[LayerId]) -> "Plan":
        layers = {
            network: {
                name: replace(layer, precision="int8" if (network, name) in chosen else "float")
                for name, layer in entries.items()
            }
            for network, entries in self.layers.items()
        }
        return replace(self, layers=layers)


def matching(patterns: Iterable[str], layers: list[LayerId]) -> set[LayerId]:
    """A pattern names layers, or a module and so all inside it; with or without "network:" before it."""
    found = set()
    for pattern in patterns:
        forms = [f"{network}{pattern}{inside}" for network in ("", "*:") for inside in ("", "[./#:]*")]
        matches = {key for key in layers if any(fnmatchcase(":".join(key), form) for form in forms)}
        if not matches:
            example = f", such as {':'.join(layers[len(layers) // 2])!r}" if layers else ""
            raise AlightError(f"The keep-float pattern {pattern!r} matches none of the plan's layers{example}.")
        found |= matches
    return found
