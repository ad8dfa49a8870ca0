"""Every entry in the comparison. Converted models are kept in build/, until the code that made them changes."""

import functools
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..harness import ROOT, announce, versions
from ..peers import python_for
from . import converters, engines
from .subject import Subject, digest

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from export import export
    from runtime import files, load
else:
    from alight.export import export
    from alight.runtime import files, load

BUDGETS = (0.01, 0.005)  # the default, and half of it
EXPORT_SOURCES = ("calibration", "export", "graph", "models", "runtime", "validation")


class Entry(NamedTuple):
    backend: str
    tool: str  # of several entries with one backend and tool, the most accurate counts
    setting: str
    open: Callable[[], engines.Runner]


class Peer(NamedTuple):
    backend: str
    converter: str
    requirements: list[str]  # none where Alight's own environment serves
    suffix: str
    engine: Callable[[Path, Path], engines.Runner]
    tools: dict[str, list[str]]  # the settings to try for each

    @property
    def python(self) -> Path:
        name = self.converter.removeprefix("with_").replace("_", "-")
        return python_for(name, self.requirements) if self.requirements else Path(sys.executable)

    def versions(self) -> str:
        return versions(self.python, [requirement.partition("==")[0] for requirement in self.requirements])

    def open(self, subject: Subject, setting: str) -> engines.Runner:
        script = Path(converters.__file__).with_name(f"{self.converter}.py")
        folder = subject.folder / f"{self.converter}-{digest([script], setting)}"
        name = f"network{self.suffix}"
        if not folder.exists():
            announce(f"Converting {subject.model} for {self.backend}: {setting}")
            with files.staged(folder) as draft:
                draft.mkdir()
                command = [self.python, "-m", f"{converters.__name__}.{self.converter}"]
                subprocess.run(
                    [*command, subject.folder, setting, draft / name], stdout=sys.stderr, cwd=ROOT, check=True
                )
        return self.engine(folder / name, self.python)


PEERS = (
    Peer(
        "LiteRT",
        "with_litert_torch",
        ["litert-torch==0.10.0", "ai-edge-quantizer", "torch==2.13.0"],
        ".tflite",
        engines.litert,
        {
            "litert-torch": ["float"],
            "litert-torch, quantised after": ["ai-edge-quantizer"],
            "litert-torch, quantised before": ["PT2E"],
        },
    ),
    Peer(
        "ONNX Runtime",
        "with_onnxruntime",
        [],
        ".onnx",
        engines.onnxruntime,
        {
            "`torch.onnx.export`": ["float"],
            "`quantize_static`": [
                "min-max",
                "moving average",
                "percentile 99.999",
                "percentile 99.99",
                "percentile 99.9",
            ],
        },
    ),
    Peer(
        "OpenVINO",
        "with_nncf",
        ["nncf", "openvino"],
        ".xml",
        engines.openvino,
        {"`convert_model`": ["float"], "NNCF": ["mixed preset"], "NNCF accuracy-aware": ["1.0 px"]},
    ),
)


def entries(subject: Subject) -> Iterator[Entry]:
    for peer in PEERS:
        for tool, settings in peer.tools.items():
            for setting in settings:
                yield Entry(peer.backend, tool, setting, functools.partial(peer.open, subject, setting))
        if backend := {"LiteRT": "litert", "ONNX Runtime": "onnxruntime"}.get(peer.backend):
            alight = functools.partial(_open_alight, subject, backend)
            yield Entry(peer.backend, "Alight", "float", functools.partial(alight, "fp32", BUDGETS[0]))
            for budget, tool in zip(BUDGETS, ("Alight, default", "Alight, tighter"), strict=True):
                yield Entry(peer.backend, tool, f"`max_drop` {budget}", functools.partial(alight, "int8", budget))


def _open_alight(subject: Subject, backend: str, precision: str, budget: float) -> engines.Runner:
    bundle = subject.folder / f"{budget}-{_alight_digest()}.alight"
    if not bundle.exists():
        announce(f"Exporting {subject.model} with a budget of {budget}")
        calib, targets = subject.data / "calib", ["mobile", "cpu"]
        export(subject.model, bundle, weights=subject.weights, data=calib, targets=targets, max_drop=budget)
    session = load(bundle, backend, threads=1, precision=precision).task.sessions["landmarks"]
    return engines.Runner(lambda crop: crop, lambda image: session({"image": image})["landmarks"])


@functools.cache
def _alight_digest() -> str:
    return digest(sorted(path for folder in EXPORT_SOURCES for path in (ROOT / folder).rglob("*.py")))
