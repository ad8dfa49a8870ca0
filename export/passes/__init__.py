"""Rewrites that keep a graph's results and suit every target. Each is a function of the graph, one a file."""

import onnx_ir as ir

from ...graph import tidy
from .batch_norm import fold_batch_norm
from .ceil_mode import pad_for_ceil_mode
from .dead_channels import remove_dead_channels
from .group_norm import separate_group_channels
from .late_resize import resize_after_convolution
from .nearest import gather_disputed_pixels
from .pixels import dequantize_pixels
from .split import slice_for_split

PASSES = [
    pad_for_ceil_mode,
    separate_group_channels,
    slice_for_split,
    fold_batch_norm,
    dequantize_pixels,
    resize_after_convolution,
    gather_disputed_pixels,
    remove_dead_channels,
]


def optimise(model: ir.Model) -> ir.Model:
    for rewrite in PASSES:
        rewrite(model.graph)
        tidy(model)
    return model
