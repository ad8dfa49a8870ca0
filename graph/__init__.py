"""Reading and editing ONNX graphs: what calibration and export have in common."""

from .builder import Builder, serialise, tidy
from .layers import (
    Layer,
    bias,
    is_depthwise,
    is_pointwise,
    is_spatial_mean,
    is_weighted,
    layers,
    moves_values,
    set_parameters,
    weight,
)
from .nodes import attribute, constant, operand, output, set_constant, shape, sole_consumer

__all__ = [
    "Builder",
    "Layer",
    "attribute",
    "bias",
    "constant",
    "is_depthwise",
    "is_pointwise",
    "is_spatial_mean",
    "is_weighted",
    "layers",
    "moves_values",
    "operand",
    "output",
    "serialise",
    "set_constant",
    "set_parameters",
    "shape",
    "sole_consumer",
    "tidy",
    "weight",
]
