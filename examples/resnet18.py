"""timm's ResNet-18 with its ImageNet weights. `python resnet18.py > imagenet.txt` lists the classes."""

import timm
import torch
from timm.data.imagenet_info import ImageNetInfo


def build() -> tuple[torch.nn.Module, tuple[torch.Tensor]]:
    return timm.create_model("resnet18.a1_in1k", pretrained=True), (torch.rand(1, 3, 224, 224),)


if __name__ == "__main__":
    print(*map(ImageNetInfo().index_to_description, range(1000)), sep="\n")
