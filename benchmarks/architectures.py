"""Exports common architectures for all three targets, and prints which work: `python -m benchmarks.architectures`.

Their weights are seeded and untrained, so this shows that the operators convert, and nothing of accuracy or speed.
"""

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers
from ai_edge_litert import schema_py_generated

from .harness import alight, announce, print_table, versions

SIDE = 224
schema: Any = schema_py_generated
CLASSIFIERS = """
    alexnet convnext_tiny densenet121 efficientnet_b0 googlenet mobilenet_v3_small regnet_y_400mf resnext50_32x4d
    shufflenet_v2_x0_5 squeezenet1_1 swin_t swin_v2_t
"""
SEGMENTERS = "deeplabv3_mobilenet_v3_large fcn_resnet50 lraspp_mobilenet_v3_large"
TIMM = """
    convnextv2_atto deit_tiny_distilled_patch16_224 efficientformerv2_s0 efficientvit_b0 eva02_tiny_patch14_224
    fastvit_t8 ghostnet_100 levit_128s mobilenetv4_conv_small mobilevit_xxs pvt_v2_b0 resnest14d
    tf_efficientnet_lite0 vit_tiny_patch16_224
"""


def trained_fcn() -> torch.nn.Module:
    module: Any = torchvision.models.get_model("fcn_resnet50", weights_backbone=None)
    module.backbone.load_state_dict(timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).state_dict())
    return module


def makers() -> dict[tuple[str, str], Callable[[], Any]]:
    get, small = torchvision.models.get_model, {"hidden_size": 192, "num_attention_heads": 3, "image_size": 518}
    return {
        **{("torchvision", name): lambda name=name: get(name) for name in CLASSIFIERS.split()},
        **{("torchvision", name): lambda name=name: get(name, weights_backbone=None) for name in SEGMENTERS.split()},
        ("torchvision", "fcn_resnet50, trained backbone"): trained_fcn,
        **{("timm", name): lambda name=name: timm.create_model(name) for name in TIMM.split()},
        ("transformers", "SegFormer-B0"): lambda: transformers.SegformerForSemanticSegmentation(
            transformers.SegformerConfig()
        ),
        ("transformers", "DINOv2, 192 wide"): lambda: transformers.Dinov2Model(transformers.Dinov2Config(**small)),  # pyright: ignore
    }


@torch.no_grad()
def settled(module: torch.nn.Module) -> torch.nn.Module:
    """With their initial statistics, the norms would let the picture fade before it reached the output."""
    for norm in module.modules():
        if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm):
            norm.momentum = 0 if norm.num_batches_tracked else 1  # trained ones stay
    module.train()(torch.rand(4, 3, SIDE, SIDE) * torch.rand(4, 3, 1, 1) * 2)
    return module


def outcome(module: torch.nn.Module) -> dict[str, Any]:
    runtime, cells = alight("runtime"), {"All targets": "", "Error": "", "Most dimensions": "", "Off XNNPACK": ""}
    with tempfile.TemporaryDirectory() as folder:
        try:
            path, report = alight("export").export(
                (module, torch.rand(1, 3, SIDE, SIDE)), Path(folder, "model"), precision="fp32"
            )
        except runtime.AlightError as error:
            return cells | {"All targets": f"no: {re.sub(r' No bundle.*', '', str(error))}"}
        model = runtime.load(path, "litert", 1)
        graph = schema.Model.GetRootAs(model.bundle.read(*model.variant.files)).Subgraphs(0)
        gaps = [gap for variant in report.variants for gap in variant.outputs.values()]
        return {
            "All targets": "yes",
            "Error": f"{max(gap.share for gap in gaps):.0%}",
            "Most dimensions": max(graph.Tensors(index).ShapeLength() for index in range(graph.TensorsLength())),
            "Off XNNPACK": ", ".join(
                f"{n} {name}" for name, n in model.task.sessions["network"].unaccelerated().items()
            ),
        }


def main() -> None:
    rows = []
    for (library, name), make in makers().items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            announce(name)
            torch.manual_seed(0)
            rows.append({"Library": library, "Architecture": name} | outcome(settled(make())))
    print(versions(sys.executable, ["torchvision", "timm", "transformers"]))
    print_table(rows, text_columns=3)


if __name__ == "__main__":
    main()
