"""With a fixed mask, attention needs no guard against rows that see nothing, and a mask of zeros need not be added."""

import numpy as np
import onnx_ir as ir

from ...graph import constant, operand, output, shape

HIDDEN = -1e30


def drop_idle_masks(graph: ir.Graph) -> None:
    for softmax in [node for node in graph if node.op_type == "Softmax"]:
        adding = operand(softmax).producer()
        mask = constant(adding, 1) if adding is not None and adding.op_type == "Add" else None
        if adding is None or mask is None or not (np.atleast_1d(mask).max(-1) > HIDDEN).all():
            continue
        for guard in output(softmax).consumers():
            test = operand(guard).producer() if guard.op_type == "Where" else None
            if test and test.op_type == "IsNaN" and operand(test) is operand(guard, 2) is output(softmax):
                output(guard).replace_all_uses_with(output(softmax))
        if not mask.any() and shape(operand(adding)) == shape(output(adding)):
            softmax.replace_input_with(0, operand(adding))
