"""OpenVINO's converter, and NNCF."""

# pyright: reportMissingImports=false

from pathlib import Path

import nncf
import openvino as ov

from . import ONNX, Feed, serve


def convert(folder: Path, feeds: list[Feed], setting: str, output: Path) -> None:
    model = ov.convert_model(folder / ONNX)
    if setting != "float":
        model = nncf.quantize(
            model,
            nncf.Dataset(feeds),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(feeds),
            model_type=nncf.ModelType.TRANSFORMER if setting == "transformer" else None,
            # The fix spends a bit of the first layer's weights on processors without VNNI.
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.DISABLE),
        )
    ov.save_model(model, output, compress_to_fp16=False)


if __name__ == "__main__":
    serve(convert)
