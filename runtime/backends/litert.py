"""LiteRT with its XNNPACK delegate, or `tflite-runtime`, its earlier name, where that is what a board has."""

import importlib
import threading
from collections import Counter
from importlib.util import find_spec

from . import Arrays

_package = "tflite_runtime" if find_spec("tflite_runtime") and not find_spec("ai_edge_litert") else "ai_edge_litert"
_Interpreter = importlib.import_module(f"{_package}.interpreter").Interpreter
version = f"{_package.replace('_', '-')} {importlib.import_module(_package).__version__}"


class LiteRTSession:
    def __init__(self, content: bytes, threads: int) -> None:
        self._interpreter = _Interpreter(model_content=content, num_threads=threads)
        self._interpreter.allocate_tensors()
        # Bind by signature name, once: the signature runner itself would plan the memory again on every call.
        signature = self._interpreter.get_signature_runner()
        self._inputs = {name: tensor["index"] for name, tensor in signature.get_input_details().items()}
        self._outputs = {name: tensor["index"] for name, tensor in signature.get_output_details().items()}
        self._lock = threading.Lock()

    def __call__(self, inputs: Arrays) -> Arrays:
        with self._lock:
            for name, index in self._inputs.items():
                self._interpreter.set_tensor(index, inputs[name])
            self._interpreter.invoke()
            return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}

    def unaccelerated(self) -> Counter[str]:
        """The operators that XNNPACK left to LiteRT's plain kernels."""
        operators = self._interpreter._get_ops_details()
        delegates = [op for op in operators if op["op_name"] == "DELEGATE"]
        producers = {tensor: op for op in operators if op["op_name"] != "DELEGATE" for tensor in op["outputs"]}
        left = {op["index"]: op["op_name"] for op in producers.values()}
        for delegate in delegates:  # it stands for all that lies between its outputs and its inputs
            pending = list(delegate["outputs"])
            while pending:
                op = producers.get(pending.pop())
                if op and left.pop(op["index"], None):
                    pending += [tensor for tensor in op["inputs"] if tensor not in delegate["inputs"]]
        return Counter(left.values())


open_session = LiteRTSession
