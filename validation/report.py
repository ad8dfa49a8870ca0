"""What a validation found. The table and the HTML page both derive from this."""

import msgspec

from ..runtime.machine import Machine
from ..runtime.samples import Gap
from .drop import Drop

FORMAT = 1


class LayerError(msgspec.Struct):
    layer: str
    error: float  # as a share of the layer's own output


class Picture(msgspec.Struct):
    sample: str
    variant: str
    drop: float
    reference: str  # JPEG, as a data URL
    result: str


class VariantReport(msgspec.Struct, kw_only=True):
    name: str
    precision: str
    engine: str
    size: int  # bytes
    failures: list[str] = []
    milliseconds: float | None = None  # the median sample, on one thread
    outputs: dict[str, Gap] = {}
    drop: Drop | None = None  # against labels where a sample has them, else against the reference's result
    disagreement: Drop | None = None  # against the reference's results alone
    figures: dict[str, float] = {}  # on the labelled samples
    layers: dict[str, list[LayerError]] = {}  # by network
    culprit: str | None = None  # "network:module", where the error first grows

    @property
    def megabytes(self) -> float:
        return self.size / 1e6


class Report(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    passed: bool
    verdict: str
    notes: list[str]
    reference: str
    metric: str
    max_drop: float
    samples: int  # from the data folder
    labelled: int
    reference_figures: dict[str, float]
    variants: list[VariantReport]
    machine: Machine
    pictures: list[Picture] = []  # the worst samples

    def without_pictures(self) -> "Report":
        return msgspec.structs.replace(self, pictures=[])
