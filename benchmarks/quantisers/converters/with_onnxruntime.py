"""ONNX Runtime's `quantize_static`: per-channel weights and uint8 activations, which x86 needs to be fast."""

import shutil
from pathlib import Path

import numpy as np
from onnxruntime import quantization

from . import ONNX, as_floats, serve


class Reader(quantization.CalibrationDataReader):
    def __init__(self, crops: np.ndarray) -> None:
        self.crops = crops
        self.set_range(0, len(crops))

    def __len__(self) -> int:
        return len(self.crops)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.pending = ({"image": as_floats(crop)} for crop in self.crops[start_index:end_index])

    def get_next(self) -> dict:
        return next(self.pending, {})


def convert(folder: Path, crops: np.ndarray, setting: str, output: Path) -> None:
    if setting == "float":
        shutil.copy(folder / ONNX, output)
        return
    method, options = quantization.CalibrationMethod.MinMax, {"CalibMovingAverage": setting == "moving average"}
    if setting.startswith("percentile"):  # without a stride, it would hold all activations of all crops at once
        method = quantization.CalibrationMethod.Percentile
        options = {"CalibPercentile": float(setting.split()[1]), "CalibStridedMinMax": 1}
    quantization.quant_pre_process(folder / ONNX, output, skip_symbolic_shape=True)
    quantization.quantize_static(
        output,
        output,
        Reader(crops),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=method,
        extra_options=options,
    )


if __name__ == "__main__":
    serve(convert)
