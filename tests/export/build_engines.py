"""Builds each ONNX file that it is given with the backend's own code, on TensorRT-RTX, which needs no GPU."""

import importlib.util
import sys
from pathlib import Path
from unittest.mock import Mock

import tensorrt_rtx_bindings

sys.modules |= {"tensorrt": tensorrt_rtx_bindings} | {
    f"alight.{name}": Mock() for name in ("files", "libraries", "progress")
}
source = Path(__file__).parents[2] / "runtime/backends/tensorrt/engines.py"
engines = importlib.util.module_from_spec(found := importlib.util.spec_from_file_location("alight.a.b.engines", source))
found.loader.exec_module(engines)

for file in map(Path, sys.argv[1:]):
    try:
        verdict = "built" if engines.build(file.read_bytes()) else "empty"
    except RuntimeError as error:
        verdict = error
    print(f"{file.stem}: {verdict}", flush=True)
