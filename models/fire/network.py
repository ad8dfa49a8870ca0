"""PDENet: the DSHDB backbone, the PFIM neck, and an ERH head at strides 8, 16 and 32."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .blocks import BCFM, SFEM, conv, doubled
from .head import ERH

BINS = 16
# Channels at strides 2 to 32.
FIRST_STREAM = (8, 16, 32, 64, 96)
SECOND_STREAM = (8, 32, 64, 128, 192)
PIECES = (8, 4, 8, 16, 32)
# The levels that each level sends a piece to. One enlarged to stride 2 would only be halved again by the next layer.
REACH = ((0,), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4))
NECK = (48, 96, 128)
DROP_PATH = 0.1  # at stride 32
PRIOR = -5.0  # the logit of an object, before training


def _stage(level: int, inputs: int, outputs: int) -> nn.Sequential:
    """Halves the resolution. Stride 2, with the most pixels, has no SFEM."""
    enhance = [SFEM(outputs, DROP_PATH * (level - 1) / 3)] if level else []
    return nn.Sequential(conv(inputs, outputs, 3, 2), *enhance)


class CSFI(nn.Module):
    """Cross-stream feature interaction: cuts each level of the first stream into a piece for it and each finer one."""

    def __init__(self) -> None:
        super().__init__()
        self.cuts = [[PIECES[level] for level in levels] for levels in REACH]
        self.taps = nn.ModuleList(nn.Conv2d(n, sum(cut), 1) for n, cut in zip(FIRST_STREAM, self.cuts, strict=True))

    def forward(self, features: list[Tensor]) -> list[list[Tensor]]:
        """For each level, its pieces at its own resolution."""
        gathered: list[list[Tensor]] = [[] for _ in features]
        for source in reversed(range(len(features))):
            pieces = self.taps[source](features[source]).split(self.cuts[source], 1)
            for level, piece in zip(REACH[source], pieces, strict=True):
                coarser = gathered[level]  # enlarging step by step copies the fewest pixels
                gathered[level] = [piece, doubled(torch.cat(coarser, 1))] if coarser else [piece]
        return gathered


class DSHDB(nn.Module):
    """The dual-stream backbone. The second stream starts again from the image, and takes in the first's pieces."""

    widths = tuple(own + PIECES[i] * sum(i in levels for levels in REACH) for i, own in enumerate(SECOND_STREAM))

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.ModuleList(_stage(level, *pair) for level, pair in enumerate(pairwise((3, *FIRST_STREAM))))
        self.csfi = CSFI()
        inputs = (3, *self.widths)
        self.second = nn.ModuleList(_stage(level, inputs[level], width) for level, width in enumerate(SECOND_STREAM))

    def forward(self, image: Tensor) -> list[Tensor]:
        first, second = [image], [image]
        for stage in self.first:
            first.append(stage(first[-1]))
        for stage, pieces in zip(self.second, self.csfi(first[1:]), strict=True):
            second.append(torch.cat([stage(second[-1]), *pieces], 1))
        return second[-3:]


class PFIM(nn.Module):
    """Progressive flow integration: from the coarsest level down, each is fused with the one above and refined."""

    def __init__(self, inputs: tuple[int, ...]) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv(*pair) for pair in zip(inputs, NECK, strict=True))
        self.vertical = nn.ModuleList(conv(above, width) for width, above in pairwise(NECK))
        self.bcfm = nn.ModuleList(map(BCFM, NECK))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        levels: list[Tensor] = []
        for level in reversed(range(len(NECK))):
            x = self.lateral[level](features[level])
            levels.insert(0, self.bcfm[level](x + doubled(self.vertical[level](levels[0])) if levels else x))
        return levels


class PDENet(nn.Module):
    """RGB in [0, 1] → for each cell, finest first: a logit for each class, and `BINS` for each side of its box."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.dshdb, self.pfim = DSHDB(), PFIM(DSHDB.widths[-3:])
        self.erh = nn.ModuleList(map(ERH, NECK))
        self.sides = nn.ModuleList(nn.Conv2d(width, 4 * BINS, 1) for width in NECK)
        self.classes = nn.ModuleList(nn.Conv2d(width, classes, 1) for width in NECK)
        for name, parameter in self.classes.named_parameters():
            if name.endswith("bias"):
                nn.init.constant_(parameter, PRIOR)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        levels = [erh(x) for erh, x in zip(self.erh, self.pfim(self.dshdb(image)), strict=True)]
        return _by_cell(self.classes, levels), _by_cell(self.sides, levels)

    def for_classes(self, old: list[str], new: list[str]) -> "PDENet":
        """A copy for other classes. Those of the same name keep what they have learnt."""
        other, rows = PDENet(len(new)), {name.casefold(): row for row, name in enumerate(old)}
        state = self.state_dict()
        for key, fresh in other.classes.state_dict(prefix="classes.").items():
            kept = [
                state[key][rows[name.casefold()]] if name.casefold() in rows else row
                for name, row in zip(new, fresh, strict=True)
            ]
            state[key] = torch.stack(kept)
        other.load_state_dict(state)
        return other


def _by_cell(layers: nn.ModuleList, levels: list[Tensor]) -> Tensor:
    return torch.cat([layer(x).permute(0, 2, 3, 1).flatten(1, 2) for layer, x in zip(layers, levels, strict=True)], 1)
