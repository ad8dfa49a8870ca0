"""The residual block that Google's palm detector and BlazeHand are built from."""

import torch.nn.functional as F
from torch import Tensor, nn


class BlazeBlock(nn.Module):
    """A 5×5 depthwise and a 1×1 convolution, a skip connection, then one activation."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, prelu: bool = False) -> None:
        super().__init__()
        self.stride = stride
        self.new_channels = outputs - inputs
        self.depthwise = nn.Conv2d(inputs, inputs, 5, stride, padding=2 if stride == 1 else 0, groups=inputs)
        self.pointwise = nn.Conv2d(inputs, outputs, 1)
        self.activation = nn.PReLU(outputs) if prelu else nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        skip = x
        if self.stride == 2:
            skip = F.max_pool2d(x, 2)
            x = F.pad(x, (1, 2, 1, 2))  # TensorFlow's "same" padding
        if self.new_channels:
            skip = F.pad(skip, (0, 0, 0, 0, 0, self.new_channels))
        return self.activation(self.pointwise(self.depthwise(x)) + skip)


def upsample(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")
