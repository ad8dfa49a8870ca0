"""The stock routes from PyTorch to an engine. What they convert is kept in build/, until its converter changes."""

import functools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..harness import ROOT, alight, announce, digest
from ..peers import python_for
from . import converters, engines

ENVIRONMENTS = {
    "with_litert_torch": (
        "litert-torch",
        ["litert-torch==0.10.0", "ai-edge-quantizer", "torch==2.13.0"],
    ),
    "with_nncf": ("nncf", ["nncf", "openvino"]),
    "yolo": ("ultralytics", ["ultralytics", "torch==2.13.0", "onnx"]),
}


class Route(NamedTuple):
    name: str
    converter: str
    file: str
    engine: Callable[[Path, int, Path], engines.Runner]
    settings: tuple[str, ...] = ("float",)  # each is tried, and the best is shown
    for_transformers: tuple[str, ...] = ("float",)

    def open(self, folder: Path, setting: str, threads: int) -> engines.Runner:
        return self.engine(converted(self.converter, folder, setting, self.file), threads, python_of(self.converter))


ONNX_RUNTIME = ("with_onnxruntime", "network.onnx", engines.onnxruntime)
LITERT = ("with_litert_torch", "network.tflite", engines.litert)
OPENVINO = ("with_nncf", "network.xml")
IN_BF16 = functools.partial(engines.openvino, arithmetic="bf16")
ROUTES = (
    Route("ONNX Runtime float", *ONNX_RUNTIME),
    Route("ONNX Runtime INT8", *ONNX_RUNTIME, ("min-max", "percentile"), ("min-max", "dynamic")),
    Route("litert-torch float", *LITERT),
    Route("litert-torch INT8", *LITERT, ("static",), ("static", "dynamic")),
    Route("OpenVINO float", *OPENVINO, engines.openvino),
    Route("OpenVINO bfloat16", *OPENVINO, IN_BF16),
    Route("OpenVINO, NNCF INT8", *OPENVINO, engines.openvino, ("mixed",), ("mixed", "transformer")),
)


def python_of(converter: str) -> Path:
    return python_for(*ENVIRONMENTS[converter]) if converter in ENVIRONMENTS else Path(sys.executable)


def converted(converter: str, source: Path, setting: str, name: str) -> Path:
    """A failure is kept too, and raised again."""
    script = Path(converters.__file__).with_name(f"{converter}.py")
    folder = source / f"{converter}-{setting}-{digest([script])}"
    if not folder.exists():
        announce(f"Converting {source.name} {converter}, {setting}")
        with alight("runtime.files").staged(folder) as draft:
            draft.mkdir()
            command = [python_of(converter), "-m", f"{converters.__name__}.{converter}", source, setting, draft / name]
            done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
            if done.returncode:
                (draft / "failure.txt").write_text(done.stderr)
    if (failure := folder / "failure.txt").exists():
        raise RuntimeError(f"its converter fails, as {failure} tells")
    return folder / name
