"""A layout lists a value's ONNX axes in the order in which its tensor stores them."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import onnx_ir as ir

from ...graph import shape

Layout = tuple[int, ...]
NHWC = (0, 2, 3, 1)


def plain(value: ir.Value) -> Layout:
    return tuple(range(len(shape(value))))


def laid_out(array: np.ndarray, layout: Layout) -> np.ndarray:
    return np.expand_dims(array, tuple(range(len(layout) - array.ndim))).transpose(layout)


def same_order(sizes: Sequence[int], this: Layout, that: Layout) -> bool:
    """The two differ only in where they put axes of length 1."""
    return [axis for axis in this if sizes[axis] > 1] == [axis for axis in that if sizes[axis] > 1]


def without(layout: Layout, axes: Collection[int]) -> Layout:
    left = [axis for axis in layout if axis not in axes]
    return tuple(map(sorted(left).index, left))


def for_reshape(before: list[int], after: list[int], held: Layout) -> tuple[Layout, Layout]:
    """The layouts of a reshape's input and result, as near to `held` as they can be.

    The axes fall into runs that hold the same elements on both sides. Runs may lie in any order, but each in one piece.
    """
    strides = [[math.prod(sizes[:axis]) for axis in range(len(sizes))] for sizes in (before, after)]
    cuts = set(strides[0]) & set(strides[1])
    runs = [[sum(cut <= stride for cut in cuts) for stride in side] for side in strides]
    order = [runs[0][axis] for axis in held if before[axis] > 1]

    def arranged(sizes: list[int], run: list[int], *preferred: Layout) -> Layout:
        axes = tuple(range(len(sizes)))
        found = tuple(sorted(axes, key=lambda axis: order.index(run[axis]) if sizes[axis] > 1 else -1))
        fitting = (item for item in (*preferred, axes) if len(item) == len(sizes) and same_order(sizes, item, found))
        return next(fitting, found)

    return arranged(before, runs[0], held), arranged(after, runs[1], NHWC)
