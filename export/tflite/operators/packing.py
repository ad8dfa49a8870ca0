"""An INT8 convolution with few channels, on several pixels of a row at once.

Kernels read four bytes of each tap and fill 16 outputs, so the three colours of a first layer waste most of that.
Channels last, neighbouring pixels are already one longer pixel, and the weights can be laid out to match.
"""

import numpy as np
import onnx_ir as ir

from ....graph import attribute, operand, output, shape, weight

READ, FILLED, MOST = 4, 16, 4  # bytes of a tap, outputs, and pixels that are computed at once


def pixels_at_once(node: ir.Node) -> int:
    """How many of a row's results to compute together. 0 where packing gains nothing."""
    (outputs, inputs), stride = weight(node).shape[:2], attribute(node, "strides", (1, 1))[1]
    plain = attribute(node, "group", 1) == 1 and max(attribute(node, "dilations", (1, 1))) == 1
    if not plain or not (inputs < READ or (inputs <= FILLED and 2 * outputs <= FILLED)):
        return 0
    counts = [count for count in (1, 2, MOST) if shape(output(node))[3] % count == 0 and count * stride > 1]
    enough = (count for count in counts if count * stride * inputs >= READ and count * outputs >= FILLED)
    return next(enough, max(counts, default=0))


def packed_weights(node: ir.Node, values: np.ndarray, count: int, left: int) -> np.ndarray:
    """As (count × outputs, rows, taps, packed inputs), with taps enough to reach the end of the padded row."""
    (outputs, inputs, rows, columns), stride = values.shape, attribute(node, "strides", (1, 1))[1]
    pixels, results = count * stride, shape(output(node))[3] // count
    reach = max(pixels - stride + columns, left + shape(operand(node))[3] - (results - 1) * pixels)
    packed = np.zeros((count, outputs, rows, -(-reach // pixels) * pixels, inputs), values.dtype)
    for index in range(count):
        packed[index, :, :, index * stride : index * stride + columns] = values.transpose(0, 2, 3, 1)
    return packed.reshape(count * outputs, rows, -1, pixels * inputs)
