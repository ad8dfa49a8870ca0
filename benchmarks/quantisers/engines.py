"""Opens the peers' files on one thread. Each takes its input ready in its own type and layout, outside the timing."""

import importlib
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .converters import OUTPUTS, as_floats


class Runner(NamedTuple):
    prepare: Callable[[np.ndarray], np.ndarray]  # from a uint8 crop to the input
    run: Callable[[np.ndarray], Any]  # to the landmarks; this alone is timed


def onnxruntime(file: Path, python: Path) -> Runner:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(file, options, ["CPUExecutionProvider"])
    return Runner(as_floats, lambda image: session.run(None, {"image": image})[OUTPUTS.index("landmarks")])


def openvino(file: Path, python: Path) -> Runner:
    sys.path += site.getsitepackages([str(python.parents[1])])
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    request = importlib.import_module("openvino").Core().compile_model(file, "CPU", options).create_infer_request()
    return Runner(as_floats, lambda image: request.infer(image, share_inputs=True)["landmarks"])


def litert(file: Path, python: Path) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(file), num_threads=1)
    interpreter.allocate_tensors()
    (source,) = interpreter.get_input_details()
    result = max(interpreter.get_output_details(), key=lambda tensor: tensor["shape"].prod())
    (in_scale, in_zero), (out_scale, out_zero) = source["quantization"], result["quantization"]

    def prepare(crop: np.ndarray) -> np.ndarray:
        image = as_floats(crop, channels_last=True)
        return (np.rint(image / in_scale) + in_zero).clip(-128, 127).astype(np.int8) if in_scale else image

    def run(image: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(source["index"], image)
        interpreter.invoke()
        landmarks = interpreter.get_tensor(result["index"])
        return (landmarks.astype(np.float32) - out_zero) * out_scale if out_scale else landmarks

    return Runner(prepare, run)
