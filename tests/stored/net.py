"""The model behind the stored bundles: small, and with every kind of stage."""

import torch
from torch import nn
from torchvision.ops import DeformConv2d


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.steer = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 18, 1)
        self.deform, self.head = DeformConv2d(8, 8, 3, padding=1), nn.Conv2d(8, 2, 1)

    def forward(self, image):
        x = self.stem(image).relu()
        return self.head(self.deform(x, self.steer(x)))


def build():
    return Net(), (torch.linspace(0, 50, 192).sin().view(1, 3, 8, 8),)


def mergeable():
    return nn.Sequential(nn.Conv2d(3, 32, 3), nn.Conv2d(32, 4, 1), nn.ReLU(), nn.Conv2d(4, 2, 1)), build()[1]
