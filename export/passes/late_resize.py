"""A 1×1 convolution gives the same result before an enlargement as after it, on fewer pixels."""

import math

import numpy as np
import onnx_ir as ir

from ...graph import attribute, constant, is_pointwise, operand, output, set_constant, shape, sole_consumer


def resize_after_convolution(graph: ir.Graph) -> None:
    for resize in list(graph):
        conv = sole_consumer(output(resize)) if resize.op_type == "Resize" else None
        if conv is None or not is_pointwise(conv) or attribute(resize, "antialias") or attribute(resize, "axes"):
            continue
        small, large, result = shape(operand(resize)), shape(output(resize)), output(conv)
        if small[:2] != large[:2] or math.prod(small) >= math.prod(large) or shape(result)[1] > small[1]:
            continue
        between = output(resize)
        # The two nodes trade places, and the final value keeps its name and uses.
        result.replace_all_uses_with(between, replace_graph_outputs=True)
        conv.replace_input_with(0, operand(resize))
        resize.replace_input_with(0, result)
        graph.remove(conv)
        graph.insert_before(resize, conv)
        between.name, between.shape, result.name = result.name, result.shape, f"{result.name}/early"
        result.shape = ir.Shape([*shape(between)[:2], *small[2:]])
        if constant(resize, 3) is not None:
            set_constant(resize, 3, np.array(shape(between), np.int64))
