"""ERH, the elastic response head, for one level of the pyramid."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import DeformConv2d

TAPS = 9


class MDC(DeformConv2d):
    """Modulated deformable convolution. On a CPU, torchvision's own is slow, and crashes at a NaN offset."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1, bias=False)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None or not input.is_cpu or torch.compiler.is_exporting():
            return super().forward(input, offset, mask)
        return deform_by_rows(input, offset, mask, self.weight)


class ElasticConv(nn.Module):
    """A modulated deformable 3×3, whose offsets and masks come from its input, and GroupNorm."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.steer = nn.Conv2d(channels, 3 * TAPS, 3, padding=1)
        self.deform = MDC(channels)
        self.norm = nn.GroupNorm(16, channels)
        for parameter in self.steer.parameters():
            nn.init.zeros_(parameter)
        self.rigid = False  # while `steer` is still zero, a plain convolution is the same and trains faster

    def forward(self, x: Tensor) -> Tensor:
        if self.rigid and self.training:
            return self.norm(F.conv2d(x, self.deform.weight / 2, padding=1))
        offset, mask = self.steer(x).split([2 * TAPS, TAPS], 1)
        return self.norm(self.deform(x, offset, mask.sigmoid()))


class DyReLU(nn.Module):
    """The larger of two lines, whose slopes and intercepts follow from the mean of each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze, self.expand = nn.Conv2d(channels, channels // 4, 1), nn.Conv2d(channels // 4, 4 * channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        s1, s2, s3, s4 = F.hardsigmoid(self.expand(self.squeeze(x.mean((2, 3), keepdim=True)).relu())).chunk(4, 1)
        return torch.maximum(x * (2 * s1) + (s2 - 0.5), x * (2 * s3 - 1) + (s4 - 0.5))


class ERH(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.elastic, self.gate, self.dyrelu = ElasticConv(channels), nn.Conv2d(channels, channels, 1), DyReLU(channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.elastic(x)
        return self.dyrelu(x * F.hardsigmoid(self.gate(x.mean((2, 3), keepdim=True)).relu()))


def deform_by_rows(x: Tensor, offset: Tensor, mask: Tensor, weight: Tensor) -> Tensor:
    """torchvision's padded 3×3 as weighted sums of pixels."""
    count, channels, height, width = x.shape
    rows, columns = torch.arange(height)[:, None, None], torch.arange(width)[:, None]
    taps = torch.arange(TAPS)
    dy, dx = offset.float().nan_to_num().permute(0, 2, 3, 1).unflatten(3, (TAPS, 2)).unbind(4)
    # In a border of zeros, one pixel before and two after, clamping takes the place of bounds checks.
    y, z = (rows + taps // 3 + dy).clamp(0, height + 1), (columns + taps % 3 + dx).clamp(0, width + 1)
    top, left, stride = y.detach().floor(), z.detach().floor(), width + 3
    first = (torch.arange(count)[:, None, None, None] * (height + 3) + top.long()) * stride + left.long()
    lower, right, mask = y - top, z - left, mask.permute(0, 2, 3, 1)
    shares = torch.stack([a * b for a in (mask * (1 - lower), mask * lower) for b in (1 - right, right)], -1)
    pixels = F.pad(x.float().permute(0, 2, 3, 1), (0, 0, 1, 2, 1, 2)).reshape(-1, channels)
    corners = first.reshape(-1, 1) + torch.tensor([0, 1, stride, stride + 1])
    samples = F.embedding_bag(corners, pixels, mode="sum", per_sample_weights=shares.reshape(-1, 4))
    return F.linear(samples.view(count, height, width, -1), weight.permute(0, 2, 3, 1).flatten(1)).permute(0, 3, 1, 2)
