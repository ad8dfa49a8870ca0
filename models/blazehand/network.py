"""BlazeHand, Google's first landmark network: a small U-Net followed by a deep stack of blocks."""

import torch.nn.functional as F
from torch import Tensor, nn

from ..hands.blaze import BlazeBlock, upsample


def _blocks(channels: int, count: int, then: int | None = None) -> list[BlazeBlock]:
    """`count` blocks at one resolution, and one that halves it and widens to `then` channels."""
    blocks = [BlazeBlock(channels, channels) for _ in range(count)]
    return [*blocks, BlazeBlock(channels, then, stride=2)] if then else blocks


class BlazeHand(nn.Module):
    """An upright hand, RGB in [0, 1] → (flag, handedness, 21 landmarks as fractions of the crop)."""

    resolution = 256

    def __init__(self) -> None:
        super().__init__()
        self.backbone1 = nn.Sequential(nn.Conv2d(3, 24, 3, stride=2), nn.ReLU(), *_blocks(24, 2, then=48))
        self.backbone2 = nn.Sequential(*_blocks(48, 2, then=96))
        self.backbone3 = nn.Sequential(*_blocks(96, 2, then=96))
        self.backbone4 = nn.Sequential(*_blocks(96, 2, then=96))
        self.blaze5 = BlazeBlock(96, 96)
        self.blaze6 = BlazeBlock(96, 96)
        self.conv7 = nn.Conv2d(96, 48, 1)
        self.backbone8 = nn.Sequential(
            *_blocks(48, 4, then=96),
            *_blocks(96, 4, then=288),
            *_blocks(288, 4, then=288),
            *_blocks(288, 4, then=288),
            *_blocks(288, 4, then=288),
            *_blocks(288, 4),
        )
        self.hand_flag = nn.Conv2d(288, 1, 2)
        self.handed = nn.Conv2d(288, 1, 2)
        self.landmarks = nn.Conv2d(288, 63, 2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if x.shape[0] == 0:
            return x.new_zeros(0), x.new_zeros(0), x.new_zeros(0, 21, 3)
        x = self.backbone1(F.pad(x, (0, 1, 0, 1)))
        y = self.backbone2(x)
        z = self.backbone3(y)
        z = self.blaze5(z + upsample(self.backbone4(z)))
        y = self.conv7(self.blaze6(y + upsample(z)))
        x = self.backbone8(x + upsample(y))
        landmarks = self.landmarks(x).view(-1, 21, 3) / self.resolution
        return self.hand_flag(x).view(-1).sigmoid(), self.handed(x).view(-1).sigmoid(), landmarks
