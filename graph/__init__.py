"""Reading and editing ONNX graphs: what calibration, export and validation have in common."""

from .builder import Builder
from .editing import replace, replaced, serialise, tidy
from .layers import (
    Layer,
    activation_bounds,
    batch_norm_terms,
    bias,
    is_depthwise,
    is_pointwise,
    is_projection,
    is_spatial_mean,
    is_weighted,
    layers,
    moves_values,
    set_parameters,
    weight,
)
from .nodes import attribute, constant, operand, output, set_constant, shape, sole_consumer, window_pads

__all__ = [
    "Builder",
    "Layer",
    "activation_bounds",
    "attribute",
    "batch_norm_terms",
    "bias",
    "constant",
    "is_depthwise",
    "is_pointwise",
    "is_projection",
    "is_spatial_mean",
    "is_weighted",
    "layers",
    "moves_values",
    "operand",
    "output",
    "replace",
    "replaced",
    "serialise",
    "set_constant",
    "set_parameters",
    "shape",
    "sole_consumer",
    "tidy",
    "weight",
    "window_pads",
]
