"""Exercises the TensorRT backend in a process that has the stand-in driver, and prints what it saw as JSON.

python tensorrt_checks.py GRAPH.onnx ANSWERS.npz [pycuda]
"""

import ctypes
import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

if "pycuda" in sys.argv[3:]:
    sys.modules["cuda"] = None

import tensorrt
from alight.runtime.backends import tensorrt as backend

driver, stored = ctypes.CDLL("libcuda.so.1"), np.load(sys.argv[2])
inputs, expected = stored["inputs"], stored["expected"]
with ThreadPoolExecutor(8) as pool:
    session = pool.submit(backend.open_session, Path(sys.argv[1]).read_bytes(), 1).result()
    before = {name: driver.standin_count(name.encode()) for name in ("allocations", "copies", "graph launches")}
    found = list(pool.map(lambda x: session({"x": x, "unused": x})["output"], inputs))  # noqa: F821
seen = {name: (driver.standin_count(name.encode()) - count) / len(inputs) for name, count in before.items()}
seen |= {"error": float(np.abs(found - expected).max()), "builds": len(tensorrt._builds), "version": backend.version}
seen["library"] = type(session._device).__name__
del session
gc.collect()
print(json.dumps(seen | {"held": driver.standin_count(b"held"), "in context": driver.standin_in_context()}))
