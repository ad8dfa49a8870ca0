"""ONNX Runtime's quantisers, with per-channel weights. Static activations are uint8, which x86 needs to be fast."""

import shutil
from pathlib import Path

from onnxruntime import quantization

from . import ONNX, Feed, serve


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = feeds
        self.set_range(0, len(feeds))

    def __len__(self) -> int:
        return len(self.feeds)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.pending = iter(self.feeds[start_index:end_index])

    def get_next(self) -> dict:
        return next(self.pending, {})


def convert(folder: Path, feeds: list[Feed], setting: str, output: Path) -> None:
    if setting == "float":
        shutil.copy(folder / ONNX, output)
        return
    quantization.quant_pre_process(folder / ONNX, output, skip_symbolic_shape=True)
    if setting == "dynamic":
        quantization.quantize_dynamic(output, output, per_channel=True, op_types_to_quantize=["MatMul"])
        return
    percentile = setting == "percentile"
    quantization.quantize_static(
        output,
        output,
        Reader(feeds),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.Percentile
        if percentile
        else quantization.CalibrationMethod.MinMax,
        extra_options={"CalibPercentile": 99.99, "CalibStridedMinMax": 1},  # or it holds all activations at once
    )


if __name__ == "__main__":
    serve(convert)
