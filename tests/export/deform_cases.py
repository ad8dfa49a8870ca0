"""Graphs with deformable convolutions: one layer alone, and networks that are awkward to cut."""

import onnx_ir as ir

from ..graph.graphs import Sketch

FLOAT = ir.DataType.FLOAT


def single_layer(case, tensors, fixed=(), **changes):
    sketch = Sketch()
    x, offset, mask = (
        array if array is None or name in fixed else sketch.input(name, array)
        for name, array in (("x", tensors.x), ("offset", tensors.offset), ("mask", tensors.mask))
    )
    attributes = {name: list(getattr(case, name)) for name in ("strides", "pads", "dilations")}
    attributes |= {"group": case.groups, "offset_group": case.offset_groups} | changes
    result = sketch("DeformConv", x, tensors.weight, offset, tensors.bias, mask, **attributes)
    result.shape, result.type = ir.Shape([case.batch, case.out_channels, *case.out_size]), ir.TensorType(FLOAT)
    return sketch.finish(result), sketch.inputs


def deformable(sketch, x, channels, offset=None, mask=None):
    offset = offset or sketch("Mul", sketch.conv(x, 18, 3), 0.3)
    weight, bias = sketch.parameters(x, channels, 3)
    return sketch("DeformConv", x, weight, offset, bias, mask, pads=[1, 1, 1, 1])


def in_series(sketch, x):
    offset = sketch.conv(x, 18)
    return [deformable(sketch, deformable(sketch, deformable(sketch, x, 8, offset), 6, offset), 4)]


def in_parallel(sketch, x):
    x = sketch("Relu", sketch.conv(x, 8, 3))
    joined = sketch("Concat", deformable(sketch, x, 4), x, deformable(sketch, x, 5), axis=1)
    return [sketch.conv(sketch("Relu", sketch.conv(joined, 8)), 3)]


def with_skips(sketch, x):
    stem = sketch("Relu", sketch.conv(x, 8, 3))
    pooled = sketch("ReduceMean", stem, [2, 3], keepdims=0)
    inner = sketch("Relu", sketch("Add", sketch.conv(deformable(sketch, stem, 8), 8), stem))
    outer = sketch("Add", sketch("Add", deformable(sketch, inner, 8), stem), sketch.conv(x, 8))
    return [sketch("Mul", sketch.conv(outer, 8), sketch("Reshape", pooled, [2, 8, 1, 1]))]


def with_early_outputs(sketch, x):
    stem = sketch.conv(x, 8)
    result = deformable(sketch, stem, 4)
    return [x, stem, result, result, sketch("Neg", sketch.normal(3))]


def with_one_head(sketch, x):
    x = sketch("Relu", sketch.conv(sketch("Relu", sketch.conv(x, 8, 3)), 8))
    head = sketch("Mul", sketch.conv(x, 27, 3), 0.3)
    mask = sketch("Sigmoid", sketch("Slice", head, [18], [27], [1]))
    result = deformable(sketch, x, 8, sketch("Slice", head, [0], [18], [1]), mask)
    return [sketch.conv(sketch("Relu", sketch.conv(sketch("Relu", result), 8)), 3)]


def steering_another(sketch, x):
    return [deformable(sketch, x, 4, sketch("Mul", deformable(sketch, x, 18), 0.3))]


def steering_itself(sketch, x):
    x = sketch.conv(x, 18)
    return [deformable(sketch, x, 4, x)]


def network(build):
    sketch = Sketch()
    return sketch.finish(*build(sketch, sketch.input("x", sketch.normal(2, 5, 10, 7)))), sketch.inputs


NETWORKS = [in_series, in_parallel, with_skips, with_early_outputs, with_one_head, steering_another, steering_itself]
