"""Engines compute a whole vector of output channels at once, so a convolution with two wastes most of its time.

Its kernel's rows become channels of a one-row convolution, which fill the vector. A cheap second one adds them up.
"""

import numpy as np
import onnx_ir as ir

from ...graph import Builder, attribute, bias, is_weighted, operand, set_parameters, weight

VECTOR = 16
LEAST_ROW = 128  # weights in a row of the kernel; with fewer, adding up would cost more than is saved


def spread_kernel_rows(graph: ir.Graph) -> None:
    for node in [node for node in graph if node.op_type == "Conv" and is_weighted(node)]:
        outputs, inputs, rows, columns = weight(node).shape
        plain = all(np.max(attribute(node, name, 1)) == 1 for name in ("group", "strides", "dilations"))
        if not plain or min(rows, columns) < 3 or outputs * rows > VECTOR or inputs * columns < LEAST_ROW:
            continue
        top, left, bottom, right = attribute(node, "pads", (0, 0, 0, 0))
        by_row = weight(node).transpose(0, 2, 1, 3).reshape(outputs * rows, inputs, 1, columns)
        node.replace_input_with(0, Builder(node)("Conv", operand(node), by_row, pads=[0, left, 0, right]))
        adding = np.eye(outputs * rows).reshape(outputs, rows, -1, 1).transpose(0, 2, 1, 3)
        set_parameters(node, adding, bias(node))
        node.attributes.clear()
        node.attributes["pads"] = ir.AttrInt64s("pads", [top, 0, bottom, 0])
