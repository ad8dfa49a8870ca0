"""ONNX Runtime on the CPU."""

import os
from collections import Counter

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads

import numpy as np
import onnxruntime as ort

from ..machine import this_machine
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
        if not {"avx512_vnni", "avx_vnni"}.intersection(this_machine().features):
            # Without VNNI, x86's fast INT8 kernels saturate. Other processors ignore this.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = ort.InferenceSession(
            content,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["WeightBiasQuantization"],  # it would quantise a float layer between two INT8 ones
        )
        self._session.disable_fallback()
        self._session._model_bytes = None  # it keeps the file only to fall back on
        self._inputs = [item.name for item in self._session.get_inputs()]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        found = self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
        return dict(zip(self._outputs, map(np.asarray, found), strict=True))

    def unaccelerated(self) -> Counter[str]:
        return Counter()  # there is one provider, and it takes every operator


open_session = OnnxSession
