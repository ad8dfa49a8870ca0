"""litert-torch, channels last, with either of its quantisers: per-channel weights and int8 activations."""

# pyright: reportMissingImports=false

from pathlib import Path

import litert_torch
import numpy as np
import torch
from ai_edge_quantizer import quantizer, recipe
from litert_torch.quantize import pt2e_quantizer, quant_config
from torchao.quantization.pt2e import quantize_pt2e

from . import PROGRAM, as_floats, serve


class ChannelsLast(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.module(image.permute(0, 3, 1, 2))


def with_pt2e(module: torch.nn.Module, inputs: list[np.ndarray], output: Path) -> None:
    example = (torch.from_numpy(inputs[0]),)
    config = pt2e_quantizer.get_symmetric_quantization_config(is_per_channel=True)
    annotator = pt2e_quantizer.PT2EQuantizer().set_global(config)
    observed = quantize_pt2e.prepare_pt2e(torch.export.export(module, example).module(), annotator)
    for image in inputs:
        observed(torch.from_numpy(image))
    quantised = quantize_pt2e.convert_pt2e(observed, fold_quantize=False)
    settings = quant_config.QuantConfig(pt2e_quantizer=annotator)
    litert_torch.convert(quantised, example, quant_config=settings).export(str(output))


def with_ai_edge_quantizer(file: Path, inputs: list[np.ndarray]) -> None:
    tool = quantizer.Quantizer(bytearray(file.read_bytes()), recipe.static_wi8_ai8())
    ranges = tool.calibrate({"serving_default": [{"args_0": image} for image in inputs]}, num_threads=1)
    file.write_bytes(tool.quantize(ranges).quantized_model)


@torch.no_grad()
def convert(folder: Path, crops: np.ndarray, setting: str, output: Path) -> None:
    module = ChannelsLast(torch.export.load(folder / PROGRAM).module())
    inputs = [as_floats(crop, channels_last=True) for crop in crops]
    if setting == "PT2E":
        with_pt2e(module, inputs, output)
        return
    litert_torch.convert(module, (torch.from_numpy(inputs[0]),)).export(str(output))
    if setting == "ai-edge-quantizer":
        with_ai_edge_quantizer(output, inputs)


if __name__ == "__main__":
    serve(convert)
