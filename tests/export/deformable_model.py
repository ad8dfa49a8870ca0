"""A user's own file, which uses torchvision's deformable convolution both as a function and as a module."""

import torch
from torch import nn
from torchvision.ops import DeformConv2d, deform_conv2d

SHAPE = (2, 3, 24, 20)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.ReLU())
        self.steer = nn.Conv2d(32, 27, 3, padding=1)
        self.modulated, self.norm = DeformConv2d(32, 32, 3, padding=1, bias=False), nn.BatchNorm2d(32)
        self.norm.running_var.uniform_(0.01, 0.04)
        self.shift = nn.Conv2d(32, 2 * 4 * 6, (3, 2), (2, 1), (1, 2), (1, 3))
        self.weight, self.bias = nn.Parameter(torch.randn(16, 16, 3, 2) / 10), nn.Parameter(torch.randn(16))
        self.head = nn.Conv2d(16, 5, 1)

    def forward(self, image):
        x = self.stem(image)
        offset, mask = self.steer(x).split([18, 9], 1)
        x = self.norm(self.modulated(x, offset * 4, mask.sigmoid())).relu()
        x = deform_conv2d(x, self.shift(x), self.weight, self.bias, (2, 1), (1, 2), (1, 3))
        return {"scores": self.head(x.relu()), "features": x}


def build():
    torch.manual_seed(0)
    return Network().eval(), (torch.randn(SHAPE),)


def build_with_too_few_offsets():
    network, example = build()
    network.shift = nn.Conv2d(32, 2 * 4 * 6, 3, 3)
    return network, example
