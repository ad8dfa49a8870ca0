"""Google's ViT-B/16 with its ImageNet weights, from transformers. Its `forward` takes its input by name."""

import torch
from transformers import ViTForImageClassification


def build() -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return model, {"pixel_values": torch.rand(1, 3, 224, 224)}
