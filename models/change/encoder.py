"""ESNet's encoder: convolutions factorised into a column and a row."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTHS = (16, 64, 128)  # at strides 2, 4 and 8


class Down(nn.Module):
    """A 3×3 of stride 2 beside a max-pool. One BatchNorm over both is one over each, and so the first folds away."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs - inputs, 3, 2, 1, bias=False)
        self.conv_norm, self.pool_norm = nn.BatchNorm2d(outputs - inputs), nn.BatchNorm2d(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.conv_norm(self.conv(x)).relu(), self.pool_norm(F.max_pool2d(x, 2)).relu()], 1)


class Factorised(nn.Sequential):
    def __init__(self, channels: int, kernel: int, dilation: int = 1) -> None:
        reach = kernel // 2 * dilation
        super().__init__(
            nn.Conv2d(channels, channels, (kernel, 1), padding=(reach, 0), dilation=(dilation, 1), bias=False),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, (1, kernel), padding=(0, reach), dilation=(1, dilation), bias=False),
            nn.BatchNorm2d(channels),
        )


class FCU(nn.Module):
    """A factorised convolution unit. With several dilations, it is the parallel one, PFCU."""

    def __init__(self, channels: int, kernel: int, dilations: tuple[int, ...] = (1,)) -> None:
        super().__init__()
        self.first = Factorised(channels, kernel)
        self.second = nn.ModuleList(Factorised(channels, kernel, dilation) for dilation in dilations)
        for norm in self.second.modules():
            if isinstance(norm, nn.BatchNorm2d):
                nn.init.constant_(norm.weight, 0.2)  # so that a unit starts near the identity

    def forward(self, x: Tensor) -> Tensor:
        shared = self.first(x).relu_()
        for branch in self.second:
            x = x + branch(shared)
        return x.relu_()


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.fine = nn.Sequential(Down(3, fine), *(FCU(fine, 3) for _ in range(3)))
        self.middle = nn.Sequential(Down(fine, middle), *(FCU(middle, 5) for _ in range(2)))
        self.coarse = nn.Sequential(Down(middle, coarse), *(FCU(coarse, 3, (2, 5, 9)) for _ in range(3)))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(x)
        middle = self.middle(fine)
        return fine, middle, self.coarse(middle)
