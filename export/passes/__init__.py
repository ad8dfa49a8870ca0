"""Rewrites that keep a graph's results and suit every target. Each is a function of the graph, one a file."""

import onnx_ir as ir

from ...calibration.plan import FORMAT
from ...graph import tidy
from .attention_mask import drop_idle_masks
from .batch_norm import fold_batch_norm
from .ceil_mode import pad_for_ceil_mode
from .dead_channels import remove_dead_channels
from .few_outputs import spread_kernel_rows
from .group_norm import separate_group_channels
from .late_resize import resize_after_convolution
from .merge_linear import merge_linear_layers
from .nearest import gather_disputed_pixels
from .pixels import dequantize_pixels
from .split import slice_for_split

PASSES = [
    pad_for_ceil_mode,
    separate_group_channels,
    slice_for_split,
    drop_idle_masks,
    fold_batch_norm,
    dequantize_pixels,
    resize_after_convolution,
    gather_disputed_pixels,
    remove_dead_channels,
    merge_linear_layers,
    spread_kernel_rows,
]
# The first format of plans that each applies to, since a plan names the layers that the passes leave.
SINCE = {merge_linear_layers: 2, spread_kernel_rows: 2}


def optimise(model: ir.Model, plan_format: int = FORMAT) -> ir.Model:
    for rewrite in (rewrite for rewrite in PASSES if SINCE.get(rewrite, 1) <= plan_format):
        rewrite(model.graph)
        tidy(model)
    return model
