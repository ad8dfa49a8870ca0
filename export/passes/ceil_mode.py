"""Turns a pooling's ceil_mode into padding, since engines disagree about its last window."""

import numpy as np
import onnx_ir as ir

from ...graph import Builder, attribute, operand, window_pads


def pad_for_ceil_mode(graph: ir.Graph) -> None:
    for node in list(graph):
        if node.op_type not in ("MaxPool", "AveragePool") or not attribute(node, "ceil_mode"):
            continue
        needed = window_pads(node, attribute(node, "kernel_shape"))
        given = np.reshape(attribute(node, "pads", 0 * needed), needed.shape)
        if attribute(node, "count_include_pad") and (needed > given).any():  # what ceil_mode adds is never counted
            if given.any():
                node.replace_input_with(0, Builder(node)("Pad", operand(node), np.pad(given, ((0, 0), (2, 0))).ravel()))
            needed = (needed - given).clip(0)
            node.attributes["count_include_pad"] = ir.AttrInt64("count_include_pad", 0)
        node.attributes["pads"] = ir.AttrInt64s("pads", needed.ravel().tolist())
        del node.attributes["ceil_mode"]
