"""NNCF on OpenVINO: plain, or accuracy-aware with a limit on the landmarks' shift."""

# pyright: reportMissingImports=false

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import openvino as ov

from . import ONNX, as_floats, serve, shift

RANKING_CROPS = 32
PERFECT = 100  # the score for no shift; NNCF divides by it


def accuracy_aware(model: Any, dataset: Any, max_shift: float, options: dict[str, Any]) -> Any:
    reference = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    answered = [(crop, reference(crop)["landmarks"]) for crop in dataset.get_data()]

    def score(compiled: Any, items: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[float, list[float]]:
        scores = [PERFECT - shift(compiled(crop)["landmarks"], expected, crop.shape[-1]) for crop, expected in items]
        return float(np.mean(scores)), scores

    return nncf.quantize_with_accuracy_control(
        model,
        dataset,
        nncf.Dataset(answered, lambda item: item[0]),
        score,
        max_drop=max_shift,
        advanced_quantization_parameters=options.pop("advanced_parameters"),
        advanced_accuracy_restorer_parameters=nncf.AdvancedAccuracyRestorerParameters(
            ranking_subset_size=RANKING_CROPS, num_ranking_workers=1
        ),
        **options,
    )


def convert(folder: Path, crops: np.ndarray, setting: str, output: Path) -> None:
    model = ov.convert_model(folder / ONNX)
    dataset = nncf.Dataset([as_floats(crop) for crop in crops])
    options = {
        "preset": nncf.QuantizationPreset.MIXED,
        "subset_size": len(crops),
        # The fix spends a bit of the first layer's weights on processors without VNNI.
        "advanced_parameters": nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.DISABLE),
    }
    if setting == "mixed preset":
        model = nncf.quantize(model, dataset, **options)
    elif setting != "float":
        model = accuracy_aware(model, dataset, float(setting.removesuffix(" px")), options)
    ov.save_model(model, output, compress_to_fp16=False)


if __name__ == "__main__":
    serve(convert)
