"""Writes a strongly typed graph for TensorRT's ONNX parser: every cast and every INT8 rounding is spelt out."""

import onnx_ir as ir

from ...calibration.encoding import Encoding
from ...graph import Builder, attribute, replaced, serialise, tidy
from ..errors import Unsupported
from ..lowering import transposed_convolution
from ..resizing import filters_as_products
from .half import compute_in_half, residual_streams, sensitive_nodes
from .rounding import insert_rounding
from .uint8 import hold_bytes_as_floats


def write_tensorrt(model: ir.Model, encoding: Encoding) -> bytes:
    model = replaced(model, filters_as_products, _strided_and_dilated)
    hold_bytes_as_floats(model.graph)
    _name_no_sampling_mode(model.graph)
    if encoding.half:
        held = sensitive_nodes(model.graph)
        insert_rounding(model.graph, encoding, held, residual_streams(model.graph))
        compute_in_half(tidy(model, infer_shapes=False).graph, held)
    return serialise(tidy(model, infer_shapes=False))


def _name_no_sampling_mode(graph: ir.Graph) -> None:
    """TensorRT knows opset 16's names, and silently takes the later ones for "nearest". Its default is linear."""
    for node in (node for node in graph if node.op_type == "GridSample"):
        if attribute(node, "mode") == "cubic":
            raise Unsupported("jetson", node, "TensorRT would take its cubic sampling for nearest")
        if attribute(node, "mode") == "linear":
            del node.attributes["mode"]


def _strided_and_dilated(node: ir.Node, build: Builder) -> ir.Value | None:
    """TensorRT-RTX builds no transposed convolution that is both."""
    if node.op_type == "ConvTranspose" and all(max(attribute(node, key, [1])) > 1 for key in ("strides", "dilations")):
        return transposed_convolution(node, build)
    return None
