"""uint8 pixels, cast and divided by a number, are already a quantised tensor: an INT8 layer can read them as such."""

import onnx_ir as ir

from ...graph import constant, output, set_constant, sole_consumer


def dequantize_pixels(graph: ir.Graph) -> None:
    for pixels in graph.inputs:
        cast = sole_consumer(pixels) if pixels.dtype == ir.DataType.UINT8 else None
        if cast is None or cast.op_type != "Cast" or output(cast).dtype != ir.DataType.FLOAT:
            continue
        node = sole_consumer(output(cast))
        divisor = constant(node, 1) if node is not None and node.op_type == "Div" else None
        if node is not None and divisor is not None and divisor.ndim == 0 and divisor > 0:
            node.op_type, node.name = "DequantizeLinear", f"{pixels.name}/scaled"
            node.replace_input_with(0, pixels)
            set_constant(node, 1, 1 / divisor)
