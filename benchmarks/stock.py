"""The stock route from PyTorch to ONNX Runtime, as a peer: `torch.onnx.export`, then either of its quantisers."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import torch
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process

Feed = Mapping[str, np.ndarray]


def exported(module: torch.nn.Module, feed: Feed, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    example = tuple(map(torch.tensor, feed.values()))
    torch.onnx.export(module.eval(), example, path, input_names=list(feed), external_data=False, verbose=False)
    return path


def statically_quantised(path: Path, feeds: list[Feed]) -> Path:
    """With uint8 activations, which are its fastest on x86."""

    class Reader(quantization.CalibrationDataReader):
        remaining = iter(feeds)

        def get_next(self) -> Any:
            return next(self.remaining, None)

    quant_pre_process(path, result := path.with_suffix(".static.onnx"), skip_symbolic_shape=True)
    kind = quantization.QuantType.QUInt8
    quantization.quantize_static(result, result, Reader(), per_channel=True, activation_type=kind)
    return result


def dynamically_quantised(path: Path) -> Path:
    quant_pre_process(path, result := path.with_suffix(".dynamic.onnx"), skip_symbolic_shape=True)
    quantization.quantize_dynamic(result, result, per_channel=True, op_types_to_quantize=["MatMul"])
    return result


def on_one_thread(path: Path) -> Callable[[Feed], Any]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return functools.partial(ort.InferenceSession(path, options).run, None)
