"""Google's 224 px landmark network, which MediaPipe runs today: an EfficientNet-Lite with three heads."""

import torch.nn.functional as F
from torch import Tensor, nn

# Channels, kernel, first stride and number of blocks.
STAGES = [(24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4)]


class SameConv(nn.Conv2d):
    """A convolution and ReLU6 with TensorFlow's "same" padding, which is lopsided at stride 2."""

    def forward(self, input: Tensor) -> Tensor:
        total = self.kernel_size[0] - self.stride[0]
        padded = F.pad(input, (total // 2, total - total // 2) * 2) if total else input
        return F.relu6(super().forward(padded))


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1 and inputs == outputs
        self.expand = SameConv(inputs, hidden, 1)
        self.depthwise = SameConv(hidden, hidden, kernel, stride, groups=hidden)
        self.project = nn.Conv2d(hidden, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.project(self.depthwise(self.expand(x)))
        return y + x if self.residual else y


class HandLandmarks(nn.Module):
    """An upright hand, RGB in [0, 1] → (flag, handedness, 21 landmarks as fractions of the crop)."""

    resolution = 224

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(SameConv(3, 24, 3, 2), SameConv(24, 24, 3, groups=24), nn.Conv2d(24, 16, 1))
        self.blocks = nn.Sequential()
        width = 16
        for channels, kernel, stride, count in STAGES:
            for index in range(count):
                hidden = width * (6 if self.blocks else 4)
                self.blocks.append(InvertedResidual(width, hidden, channels, kernel, 1 if index else stride))
                width = channels
        self.top = nn.Sequential(SameConv(width, 1152, 1), SameConv(1152, 1152, 3, groups=1152))
        self.handed = nn.Linear(1152, 1)
        self.hand_flag = nn.Linear(1152, 1)
        self.landmarks = nn.Linear(1152, 63)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.top(self.blocks(self.stem(x))).mean((2, 3))
        landmarks = self.landmarks(x).view(-1, 21, 3) / self.resolution
        return self.hand_flag(x).view(-1).sigmoid(), self.handed(x).view(-1).sigmoid(), landmarks
