"""Where a bundle's tensors correspond to PyTorch's modules. Export stores this, for locating faults later."""

import msgspec

FILE = "layers.json"


class Probe(msgspec.Struct, omit_defaults=True):
    layer: str
    tensor: str
    module: str  # whose result, once clipped, pruned and scaled as below, the tensor holds; "path#2" is a second call
    low: float | None = None
    high: float | None = None
    channels: list[int] = []
    gains: list[float] = []  # in INT8 variants
    jetson_gains: list[float] | None = None  # where they differ, as it keeps more layers in float


Probes = dict[str, list[Probe]]  # by network
