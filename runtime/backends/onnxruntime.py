"""ONNX Runtime on the CPU."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads

import numpy as np
import onnxruntime as ort

from . import Arrays

ort.disable_telemetry_events()
version = f"onnxruntime {ort.__version__}"


class OnnxSession:
    def __init__(self, content: bytes, threads: int) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # A task alternates between sessions, and the idle one's threads must not spin against the busy one's.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, map(np.asarray, self._session.run(self._outputs, inputs)), strict=True))


open_session = OnnxSession
