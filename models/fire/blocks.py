"""The blocks that PDENet's backbone and neck are made of, under the article's names."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, StochasticDepth


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    """With BatchNorm and ReLU, both of which every target folds into the convolution."""
    return Conv2dNormActivation(inputs, outputs, kernel, stride)


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="nearest")


class PConv(nn.Module):
    """Partial convolution: a 3×3 on the first quarter of the channels; the rest pass through."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.parts = [channels // 4, channels - channels // 4]
        self.conv = nn.Conv2d(self.parts[0], self.parts[0], 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        first, rest = x.split(self.parts, 1)
        return torch.cat([self.conv(first), rest], 1)


class DWFA(nn.Module):
    """Dual-weighted fusion attention: a gate for each channel and one for each place, summed."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = nn.Conv2d(channels, channels, 1)
        self.region = nn.Conv2d(2, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        channel = self.channel(x.mean((2, 3), keepdim=True))
        region = self.region(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1))
        return x * channel.sigmoid() + x * region.sigmoid()


class SFEM(nn.Module):
    """Selective feature enhancement: a plain branch beside one that is filtered and attended to."""

    def __init__(self, channels: int, drop_path: float) -> None:
        super().__init__()
        half = channels // 2
        self.plain, self.selective = conv(channels, half), conv(channels, half, 3)
        self.pconv, self.dwfa, self.drop_path = PConv(half), DWFA(half), StochasticDepth(drop_path, "row")
        self.merge = conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        selected = self.drop_path(self.dwfa(self.pconv(self.selective(x))))
        return self.merge(torch.cat([self.plain(x), selected], 1))


class BCFM(nn.Module):
    """Bifurcated contextual fusion: near and dilated context, attended to and added back, beside a plain branch."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.reduce = nn.Sequential(conv(channels, half), conv(half, half, 3))
        # One BatchNorm over the joined branches is one over each, and so it folds away.
        self.local = Conv2dNormActivation(half, half, groups=half, activation_layer=None)
        self.context = Conv2dNormActivation(half, half, groups=half, dilation=2, activation_layer=None)
        self.prelu, self.dwfa = nn.PReLU(channels), DWFA(channels)
        self.plain, self.merge = conv(channels, half), conv(channels + half, channels)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.reduce(x)
        with torch.autocast(x.device.type, enabled=False):  # in bfloat16 on a CPU, its gradient can hold garbage
            context = self.context(reduced.float())
        fused = self.prelu(torch.cat([self.local(reduced), context.to(reduced.dtype)], 1))
        return self.merge(torch.cat([self.plain(x), self.dwfa(fused) + x], 1))
