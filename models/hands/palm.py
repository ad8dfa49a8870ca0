"""BlazePalm, the palm detector that serves both hand models."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .blaze import BlazeBlock, upsample


def _blocks(channels: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(BlazeBlock(channels, channels, prelu=True) for _ in range(count)))


def _stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(BlazeBlock(inputs, outputs, stride=2, prelu=True), *_blocks(outputs, 4))


class Level(nn.Module):
    """One level of the feature pyramid, with a score and a box for each of its anchors."""

    def __init__(self, inputs: int, channels: int, anchors: int) -> None:
        super().__init__()
        self.lateral = nn.Sequential(nn.Conv2d(inputs, channels, 1), nn.PReLU(channels))
        self.blocks = _blocks(channels, 2)
        self.logits = nn.Conv2d(channels, anchors, 1)
        self.boxes = nn.Conv2d(channels, anchors * 18, 1)

    def forward(self, coarse: Tensor, skip: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.blocks(skip + self.lateral(upsample(coarse)))
        logits, boxes = (head(x).permute(0, 2, 3, 1).flatten(1) for head in (self.logits, self.boxes))
        return x, logits, boxes.unflatten(1, (-1, 18))


class PalmDetector(nn.Module):
    """RGB in [0, 1] at 192×192 → for 2016 anchors, a logit and a row of centre, size and 7 points, in pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 32, 5, stride=2), nn.PReLU(32))
        self.stride2 = _blocks(32, 4)
        self.stride4 = _stage(32, 64)
        self.stride8 = _stage(64, 128)
        self.stride16 = _stage(128, 256)
        self.stride32 = _stage(256, 256)
        self.coarse = Level(256, 256, anchors=6)
        self.fine = Level(256, 128, anchors=2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x8 = self.stride8(self.stride4(self.stride2(self.stem(F.pad(x, (1, 2, 1, 2))))))
        x16 = self.stride16(x8)
        x, coarse_logits, coarse_boxes = self.coarse(self.stride32(x16), x16)
        _, fine_logits, fine_boxes = self.fine(x, x8)
        return torch.cat([fine_logits, coarse_logits], 1), torch.cat([fine_boxes, coarse_boxes], 1)
