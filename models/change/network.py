"""The Siamese change detector: one encoder for both dates, attention, and a decoder of their differences."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from .attention import CCSA, CCTA
from .encoder import WIDTHS, Encoder

STRIDE = 16
WINDOWS = (2, 4, 6, 12)  # in cells: PSPNet's 6, 3, 2 and 1 bins of a training crop, and the same ground at any size
CONTEXT, DECODED = 256, (128, 32, 16)  # channels at stride 16, and at 8, 4 and 2


def enlarged(x: Tensor, factor: int) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="bilinear")


def difference(dates: Tensor) -> Tensor:
    first, second = dates.chunk(2)
    return (first - second).abs()


class PyramidPooling(nn.Module):
    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.down = Conv2dNormActivation(inputs, channels, stride=2)
        self.levels = nn.ModuleList(nn.Conv2d(channels, channels // len(WINDOWS), 1) for _ in WINDOWS)
        self.fuse = Conv2dNormActivation(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [x := self.down(x)]
        for window, level in zip(WINDOWS, self.levels, strict=True):
            pooled = level(F.avg_pool2d(x, window, ceil_mode=True)).relu()
            parts.append(enlarged(pooled, window)[..., : x.shape[2], : x.shape[3]])
        return self.fuse(torch.cat(parts, 1))


class Up(nn.Module):
    """One step of the decoder: what is known so far, twice as fine, with the dates' difference at that stride."""

    def __init__(self, inputs: int, differing: int, outputs: int) -> None:
        super().__init__()
        self.known = Conv2dNormActivation(inputs, outputs, 1, activation_layer=None)
        self.differing = Conv2dNormActivation(differing, outputs, 1, activation_layer=None)
        self.mix = Conv2dNormActivation(outputs, outputs)

    def forward(self, known: Tensor, differing: Tensor) -> Tensor:
        return self.mix((enlarged(self.known(known), 2) + self.differing(differing)).relu())


class ChangeNet(nn.Module):
    """Gives the logit of change at stride 2. The decoder sees only differences, so equal dates give it only zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.spatial, self.temporal = CCSA(WIDTHS[2]), CCTA(WIDTHS[2])
        self.gate = nn.Linear(2 * WIDTHS[2], WIDTHS[2])
        self.pyramid = PyramidPooling(WIDTHS[2], CONTEXT)
        self.steps = nn.ModuleList(map(Up, (CONTEXT, *DECODED), WIDTHS[::-1], DECODED))
        self.logit = nn.Conv2d(DECODED[-1], 1, 1)
        self.logit.bias = nn.Parameter(torch.tensor([-2.0]))

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        fine, middle, coarse = self.encoder(torch.cat([before, after]))
        dates = self.spatial(coarse.permute(0, 2, 3, 1))
        gate = self.gate(torch.cat(self.temporal(*dates.chunk(2)), -1)).sigmoid()
        changed = (difference(dates) * gate).permute(0, 3, 1, 2)
        known = self.pyramid(changed)
        for step, differing in zip(self.steps, (changed, difference(middle), difference(fine)), strict=True):
            known = step(known, differing)
        return self.logit(known)
