"""Rewrites that keep a graph's results and save work on every target. Each is a function of the graph, one a file."""

import onnx_ir as ir

from ...graph import tidy
from .dead_channels import remove_dead_channels
from .late_resize import resize_after_convolution
from .pixels import dequantize_pixels

PASSES = [dequantize_pixels, resize_after_convolution, remove_dead_channels]


def optimise(model: ir.Model) -> ir.Model:
    for rewrite in PASSES:
        rewrite(model.graph)
        tidy(model)
    return model
