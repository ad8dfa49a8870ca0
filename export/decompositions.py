"""PyTorch operators that Alight spells out itself, as the exporter's way would suit no accelerator."""

from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram

ADAPTIVE_MEAN = torch.ops.aten.adaptive_avg_pool2d.default


def decomposed(program: ExportedProgram) -> ExportedProgram:
    pools = (node.args for node in program.graph.nodes if node.target == ADAPTIVE_MEAN)
    uneven = any(_is_uneven(x.meta["val"], size) for x, size in pools)
    return program.run_decompositions({ADAPTIVE_MEAN: _adaptive_mean}) if uneven else program


def _is_uneven(x: Tensor, size: list[int]) -> bool:
    return any(before % after for before, after in zip(x.shape[-2:], size, strict=True))


def _adaptive_mean(x: Tensor, size: list[int]) -> Any:
    """Windows of unequal sizes, as a matrix for each axis. The exporter would gather them in six dimensions."""
    if not _is_uneven(x, size):
        return NotImplemented
    rows, columns = (_windows(before, after) for before, after in zip(x.shape[-2:], size, strict=True))
    return ((x @ columns).mT @ rows).mT


def _windows(before: int, after: int) -> Tensor:
    pixels, windows = torch.arange(before)[:, None], torch.arange(after)
    inside = (((pixels + 1) * after > windows * before) & (pixels * after < (windows + 1) * before)).float()
    return inside / inside.sum(0)
