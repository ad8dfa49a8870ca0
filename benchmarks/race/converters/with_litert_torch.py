"""litert-torch, and its ai-edge-quantizer with per-channel weights."""

# pyright: reportMissingImports=false

from pathlib import Path

import litert_torch
import torch
from ai_edge_quantizer import quantizer, recipe

from . import PROGRAM, Feed, serve

# torchvision's operator, so that a program with it can be read and the converter itself can have its say.
SIZES = ", ".join(f"SymInt {name}_{side}" for name in ("stride", "pad", "dilation") for side in "hw")
TENSORS = ", ".join(f"Tensor {name}" for name in ("input", "weight", "offset", "mask", "bias"))
torch.library.define(
    "torchvision::deform_conv2d", f"({TENSORS}, {SIZES}, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor"
)
torch.library.register_fake(
    "torchvision::deform_conv2d", lambda x, weight, offset, *_: x.new_empty(len(x), len(weight), *offset.shape[2:])
)


@torch.no_grad()
def convert(folder: Path, feeds: list[Feed], setting: str, output: Path) -> None:
    if not (floats := folder / "litert-torch.tflite").exists():
        module, example = torch.export.load(folder / PROGRAM).module(), tuple(map(torch.tensor, feeds[0].values()))
        litert_torch.convert(module, example).export(str(draft := floats.with_suffix(".draft")))
        draft.rename(floats)
    content = bytearray(floats.read_bytes())
    if setting == "dynamic":
        content = quantizer.Quantizer(content, recipe.dynamic_wi8_afp32()).quantize().quantized_model
    elif setting == "static":
        tool = quantizer.Quantizer(content, recipe.static_wi8_ai8())
        named = [{f"args_{index}": array for index, array in enumerate(feed.values())} for feed in feeds]
        content = tool.quantize(tool.calibrate({"serving_default": named}, num_threads=1)).quantized_model
    output.write_bytes(content)


if __name__ == "__main__":
    serve(convert)
