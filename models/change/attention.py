"""Criss-cross attention, as batched matrix products: one batch of rows and one of columns.

Maps are (batch, height, width, channels) in here, which is how the engines hold them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PASSES = 2  # after which each pixel has heard from every other
UNSEEN = -1e4  # keeps a pixel out of its own column; finite, as FP16 and INT8 need


def attention(query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
    """One softmax over each pixel's row and column: weights (n, h, w, w) along rows, and (n, w, h, h) down columns."""
    height, width = query.shape[1:3]
    rows = query @ key.mT
    columns = query.transpose(1, 2) @ key.transpose(1, 2).mT + UNSEEN * torch.eye(height).to(query)
    rows, columns = torch.cat([rows, columns.transpose(1, 2)], -1).softmax(-1).split([width, height], -1)
    return rows, columns.transpose(1, 2)


def gathered(weights: tuple[Tensor, Tensor], value: Tensor) -> Tensor:
    rows, columns = weights
    return rows @ value + (columns @ value.transpose(1, 2)).transpose(1, 2)


def scaled(layer: nn.Linear, gain: Tensor, x: Tensor) -> Tensor:
    """The gain goes into the weights, where it costs nothing once exported."""
    return F.linear(x, gain * layer.weight, gain * layer.bias)


class CCSA(nn.Module):
    """Spatial attention, within each picture of a batch."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(channels, channels // 8), nn.Linear(channels, channels // 8)
        self.value = nn.Linear(channels, channels)
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(PASSES):
            x = x + gathered(attention(self.query(x), self.key(x)), scaled(self.value, self.gain, x))
        return x


class CCTA(nn.Module):
    """Temporal attention: the first date asks, the second answers, and the one map gathers the values of both."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(channels, channels // 8), nn.Linear(channels, channels // 8)
        self.first_value, self.second_value = nn.Linear(channels, channels), nn.Linear(channels, channels)
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(PASSES):
            weights = attention(self.query(first), self.key(second))
            first = first + gathered(weights, scaled(self.first_value, self.gain, first))
            second = second + gathered(weights, scaled(self.second_value, self.gain, second))
        return first, second
