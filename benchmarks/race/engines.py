"""Opens the peers' files as sessions: named arrays in, and their outputs in order."""

import importlib
import site
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .converters import Feed

Runner = Callable[[Feed], Sequence[Any]]


def onnxruntime(file: Path, threads: int, python: Path) -> Runner:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # a pipeline alternates between sessions
    session = ort.InferenceSession(file, options, ["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)


def openvino(file: Path, threads: int, python: Path, arithmetic: str = "f32") -> Runner:
    sys.path += site.getsitepackages([str(python.parents[1])])
    core = importlib.import_module("openvino").Core()
    if arithmetic == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise RuntimeError("this processor has no bfloat16")
    options = {"INFERENCE_PRECISION_HINT": arithmetic, "INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": 1}
    options |= {"ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}
    request = core.compile_model(file, "CPU", options).create_infer_request()
    return lambda feed: request.infer(feed, share_inputs=True).to_tuple()


def litert(file: Path, threads: int, python: Path) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(file), num_threads=threads)
    interpreter.allocate_tensors()
    signature = interpreter.get_signature_runner()
    inputs, outputs = (
        [side[name] for name in sorted(side)]
        for side in (signature.get_input_details(), signature.get_output_details())
    )

    def run(feed: Feed) -> list[np.ndarray]:
        for tensor, array in zip(inputs, feed.values(), strict=True):
            scale, zero = tensor["quantization"]
            stored = (np.rint(array / scale) + zero).clip(-128, 127).astype(np.int8) if scale else array
            interpreter.set_tensor(tensor["index"], stored)
        interpreter.invoke()
        found = ((interpreter.get_tensor(tensor["index"]), *tensor["quantization"]) for tensor in outputs)
        return [(array.astype(np.float32) - zero) * scale if scale else array for array, scale, zero in found]

    return run
