"""A bundle on disk: its manifest, and its files, each checked against its hash as it is read."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from .errors import AlightError
from .files import cache_folder, sha256, write_file
from .formats import read_document
from .quantization import Quantization

FORMAT = 1
MANIFEST = "manifest.json"
LARGE = 8 << 20  # bytes
PRECISIONS = ("fp32", "fp16", "int8")


class TensorInfo(msgspec.Struct):
    shape: list[int]
    dtype: str


class Signature(msgspec.Struct):
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]


class Kernel(msgspec.Struct):
    """A call to the deformable convolution in `kernels/cpu`, on NHWC tensors of earlier stages."""

    inputs: list[str]  # x, offset and perhaps mask
    output: str
    strides: list[int]
    pads: list[int]
    dilations: list[int]
    groups: int
    offset_groups: int
    quantization: Quantization | None


class Stage(msgspec.Struct, omit_defaults=True):
    """A file for the target's engine, or the weights of a `kernel`. Most networks are one stage."""

    file: str
    kernel: Kernel | None = None


class Deviation(msgspec.Struct):
    """How far one network output lies from PyTorch's, as a root mean square in that output's own units."""

    typical: float  # the median call
    worst: float

    def limit(self, calls: int) -> float:
        """The most that a sound engine deviates over so many calls: twice the usual, and one call at its worst."""
        return 2 * self.typical + self.worst / calls**0.5


class Variant(msgspec.Struct):
    """The model for one target in one precision."""

    target: str
    precision: str
    networks: dict[str, list[Stage]]
    # How deformable convolution runs: in "standard" operators, in Alight's CPU "kernel" or in its TensorRT "plugin".
    form: str = "standard"
    expected: dict[str, Deviation] = {}  # of INT8, by "network.output", on data like the calibration's
    expected_on_samples: dict[str, Deviation] = {}  # and on the bundle's own samples

    @property
    def name(self) -> str:
        return f"{self.target}/{self.precision}" + ("" if self.form == "standard" else f"+{self.form}")

    @property
    def files(self) -> list[str]:
        return [stage.file for stages in self.networks.values() for stage in stages]


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    weights: str  # sha256 of the PyTorch parameters
    task: str
    settings: dict[str, Any]
    precision: str  # the one to run, or "auto" to let the device choose
    max_drop: float
    metric: str | None = None  # the name of the user's own, if the budget is in that
    signatures: dict[str, Signature]
    variants: list[Variant]
    samples: list[str]
    files: dict[str, str]  # sha256 by path


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Bundle":
        path = Path(path)
        if not path.exists():
            raise AlightError(f"There is no bundle at {path}. `alight export` makes one.")
        if not (path / MANIFEST).is_file():
            raise AlightError(f"{path} is not a bundle: a bundle is a folder that holds a {MANIFEST}.")
        if path.absolute() != path.resolve():  # a link may be switched to another release while this one is read
            path = path.resolve()
        bundle = cls(path, read_document(path / MANIFEST, Manifest, FORMAT))
        for name in bundle.manifest.files:
            if PurePosixPath(name).is_absolute() or ".." in name:
                raise bundle.damaged(f"its manifest points outside it, at {name}")
            if not (path / name).is_file():
                raise bundle.damaged(f"{name} is missing")
        if not bundle.manifest.variants or not bundle.manifest.samples:
            raise bundle.damaged("its manifest lists no variant or no sample")
        for variant in bundle.manifest.variants:
            if variant.precision not in PRECISIONS or variant.networks.keys() != bundle.manifest.signatures.keys():
                raise bundle.damaged(f"its manifest garbles {variant.name}")
        return bundle

    @property
    def id(self) -> str:
        return sha256((self.path / MANIFEST).read_bytes())

    def read(self, name: str) -> bytes:
        if name not in self.manifest.files:
            raise self.damaged(f"its manifest has no hash for {name}")
        data = (self.path / name).read_bytes()
        if sha256(data) != self.manifest.files[name]:
            raise self.damaged(f"{name} does not match its hash")
        return data

    def verify(self, trusting: bool = False) -> None:
        """`trusting` passes over a large file that has matched its hash before, and has not been touched since."""
        for name, digest in self.manifest.files.items():
            state = (self.path / name).stat()
            facts = f"{digest} {state.st_dev} {state.st_ino} {state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}"
            mark = cache_folder() / "verified" / sha256(facts.encode()) if trusting and state.st_size >= LARGE else None
            if not (mark and os.path.exists(mark)):  # noqa: PTH110 (which takes an unreadable cache for an empty one)
                self.read(name)
                with contextlib.suppress(OSError):
                    if mark:
                        write_file(mark, b"")

    def size(self, variant: Variant) -> int:
        return sum((self.path / file).stat().st_size for file in variant.files)

    def damaged(self, cause: str) -> AlightError:
        return AlightError(f"The bundle {self.path} is damaged: {cause}. Copy or export it again.")
