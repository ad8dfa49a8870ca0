"""Writes a resize as matrix products, for the kinds that an engine lacks."""

import numpy as np
import onnx_ir as ir

from ..graph import Builder, attribute, constant, operand, output, serialise, shape
from ..runtime.backends import backend_for


def filters_as_products(node: ir.Node, build: Builder) -> ir.Value | None:
    """TensorRT has no antialiasing, and ONNX Runtime no bicubic resize between INT8 layers."""
    filters = node.op_type == "Resize" and (attribute(node, "antialias") or attribute(node, "mode") == "cubic")
    return resize_as_products(node, build) if filters else None


def resize_as_products(node: ir.Node, build: Builder) -> ir.Value | None:
    """Any resize is a matrix for each axis: bicubic, antialiased, or by a factor that gives no whole pixels."""
    x, after = operand(node), shape(output(node))
    sizes, scales = shape(x), constant(node, 2, np.zeros(0))
    if scales is None or sizes[:2] != after[:2] or x.dtype != ir.DataType.FLOAT:
        return None
    for axis in range(2, len(sizes)):
        order = [*range(len(sizes))]
        order[axis], order[-1] = order[-1], axis
        matrix = _resizing_matrix(node, sizes[axis], after[axis], scales[axis] if scales.size else None)
        x = build("Transpose", build("MatMul", build("Transpose", x, perm=order), matrix), perm=order)
    return x


def _resizing_matrix(node: ir.Node, before: int, after: int, scale: float | None) -> np.ndarray:
    """What the node makes of each row of an identity matrix."""
    rows = ir.val("rows", ir.DataType.FLOAT, (before, 1, 1, before))
    amount = np.array([before, 1, 1, after], np.int64) if scale is None else np.array([1, 1, 1, scale], np.float32)
    given = ir.val("amount", const_value=ir.tensor(amount, name="amount"))
    attributes = {name: item for name, item in node.attributes.items() if name != "axes"}
    resize = ir.node("Resize", [rows, None, *([None, given] if scale is None else [given])], attributes)
    output(resize).name, output(resize).type = "resized", rows.type
    assert node.graph is not None
    graph = ir.Graph(
        [rows], resize.outputs, nodes=[resize], initializers=[given], opset_imports=node.graph.opset_imports
    )
    session = backend_for("cpu").open_session(serialise(ir.Model(graph, ir_version=10)), 1)
    return session({"rows": np.eye(before, dtype=np.float32)[:, None, None]})["resized"].reshape(before, after)
