"""Spells out, in simpler ONNX operators, those that TFLite or TensorRT lacks. Each returns None to leave its node."""

import math

import numpy as np
import onnx_ir as ir

from ..graph import Builder, attribute, batch_norm_terms, constant, is_weighted, operand, output, shape

Lowered = ir.Value | None


def lower(node: ir.Node, build: Builder) -> Lowered:
    """Only float32 is lowered, so that a refusal of another type names the operator that the model has."""
    if node.op_type not in LOWERINGS or operand(node).dtype != ir.DataType.FLOAT:
        return None
    return LOWERINGS[node.op_type](node, build)


def hard_sigmoid(node: ir.Node, build: Builder) -> Lowered:
    slope, middle = 6 * attribute(node, "alpha", 0.2), 6 * attribute(node, "beta", 0.5)
    x = operand(node) if math.isclose(slope, 1, rel_tol=1e-6) else build("Mul", operand(node), slope)
    return build("Mul", build("Clip", build("Add", x, middle), 0.0, 6.0), 1 / 6)


def elu(node: ir.Node, build: Builder) -> Lowered:
    curve = build("Sub", build("Exp", build("Min", operand(node), 0.0)), 1.0)
    return build("Add", build("Relu", operand(node)), build("Mul", curve, attribute(node, "alpha", 1.0)))


def softplus(node: ir.Node, build: Builder) -> Lowered:
    small = build("Exp", build("Neg", build("Abs", operand(node))))
    return build("Add", build("Relu", operand(node)), build("Log", build("Add", small, 1.0)))


def mish(node: ir.Node, build: Builder) -> Lowered:
    return build("Mul", operand(node), build("Tanh", softplus(node, build)))


def length(node: ir.Node, build: Builder) -> Lowered:
    squares = build("Mul", operand(node), operand(node))
    return build("Sqrt", build("ReduceSum", squares, *node.inputs[1:], **node.attributes))


def batch_norm(node: ir.Node, build: Builder) -> Lowered:
    if (terms := batch_norm_terms(node)) is None:
        return None
    gain, shift = (_per_channel(node, term) for term in terms)
    return build("Add", build("Mul", operand(node), gain), shift)


def normalise(node: ir.Node, build: Builder) -> Lowered:
    """LayerNormalization and InstanceNormalization, of which PyTorch also makes GroupNorm."""
    x, gain, shift = operand(node), constant(node, 1), constant(node, 2, np.zeros(1, np.float32))
    if gain is None or shift is None or any(value.uses() for value in node.outputs[1:]):
        return None
    first = attribute(node, "axis", -1) % len(shape(x))
    if node.op_type == "InstanceNormalization":
        first, gain, shift = 2, _per_channel(node, gain), _per_channel(node, shift)
    axes, split = list(range(first, len(shape(x)))), x.producer()
    grouped = axes == [2, 3] and split is not None and split.op_type == "Reshape"

    def mean(value: ir.Value) -> ir.Value:
        if not grouped:
            return build("ReduceMean", value, axes)
        # By way of a value for each channel: with channels last, a group's few neighbours are slow to work on.
        of_groups = build("ReduceMean", build("ReduceMean", value, [3]), [2])
        return build("Mul", of_groups, np.ones([*shape(operand(node))[1:3], 1], np.float32))

    x, epsilon = build("Sub", x, mean(x)), attribute(node, "epsilon", 1e-5)
    if node.op_type == "LayerNormalization":  # a transformer's loudest values, squared, would overflow half precision
        floor = max(epsilon**0.5, 1e-30)
        shrinking = build("Div", 1.0, build("Add", build("ReduceMax", build("Abs", x), axes), floor))
        x, floor = build("Mul", x, shrinking), build("Mul", shrinking, floor)
        epsilon = build("Mul", floor, floor)
    variance = build("Add", mean(build("Mul", x, x)), epsilon)
    x = build("Mul", x, build("Div", 1.0, build("Sqrt", variance)))
    x = build("Mul", x, gain) if (gain != 1).any() else x
    return build("Add", x, shift) if shift.any() else x


def general_product(node: ir.Node, build: Builder) -> Lowered:
    if is_weighted(node):
        return None
    a, b = (
        build("Transpose", operand(node, index)) if attribute(node, flag) else operand(node, index)
        for index, flag in enumerate(("transA", "transB"))
    )
    product = build("Mul", build("MatMul", a, b), attribute(node, "alpha", 1.0))
    for addend in filter(None, node.inputs[2:]):
        product = build("Add", product, build("Mul", addend, attribute(node, "beta", 1.0)))
    return product


def vector_product(node: ir.Node, build: Builder) -> Lowered:
    a, b = operand(node), operand(node, 1)
    if min(len(shape(a)), len(shape(b))) > 1:
        return None
    a = build("Reshape", a, [1, -1]) if len(shape(a)) == 1 else a
    b = build("Reshape", b, [-1, 1]) if len(shape(b)) == 1 else b
    return build("Reshape", build("MatMul", a, b), shape(output(node)))


def convolution_1d(node: ir.Node, build: Builder) -> Lowered:
    weight = constant(node, 1)
    if weight is None or weight.ndim != 3:
        return None
    before, after = attribute(node, "pads", (0, 0))
    window = {name: [1, *attribute(node, name, [1])] for name in ("strides", "dilations")}
    inputs = build("Unsqueeze", operand(node), [2]), weight[:, :, None], *node.inputs[2:]
    result = build("Conv", *inputs, pads=[0, before, 0, after], group=attribute(node, "group", 1), **window)
    return build("Squeeze", result, [2])


def transposed_convolution(node: ir.Node, build: Builder) -> Lowered:
    """With groups or dilation: zeros between the pixels, then a convolution with the weight mirrored."""
    weight, groups = constant(node, 1), attribute(node, "group", 1)
    strides, dilations = (np.array(attribute(node, name, (1, 1))) for name in ("strides", "dilations"))
    if weight is None or weight.ndim != 4 or (groups == 1 and dilations.max() == 1):
        return None
    x, kernel = operand(node), weight.shape[2:]
    size = (strides * shape(x)[2:]).tolist()
    holes = np.zeros(size, np.float32)
    holes[:: strides[0], :: strides[1]] = 1
    x = build("Resize", x, None, None, [*shape(x)[:2], *size], **NEAREST)
    reach = dilations * (np.array(kernel) - 1)
    before = reach - attribute(node, "pads", (0, 0))[:2]
    pads = np.array([before, shape(output(node))[2:] + reach - size - before])
    x = _cropped(build, build("Mul", x, holes), np.pad(pads, ((0, 0), (2, 0))))
    weight = weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2).reshape(-1, len(weight) // groups, *kernel)
    window = {"pads": pads.clip(0).ravel().tolist(), "dilations": dilations.tolist()}
    return build("Conv", x, weight[..., ::-1, ::-1], *node.inputs[2:], group=groups, **window)


def pad(node: ir.Node, build: Builder) -> Lowered:
    """Negative amounts crop, and the modes that TFLite lacks gather."""
    x, pads, mode = operand(node), constant(node, 1), attribute(node, "mode", "constant")
    if pads is None or pads.size != 2 * len(shape(x)):
        return None
    if mode == "constant" and pads.min() < 0:
        return build("Pad", _cropped(build, x, pads.reshape(2, -1)), pads.clip(0), *node.inputs[2:])
    if mode not in ("edge", "wrap") or pads.min() < 0 or not pads.any():
        return None
    for axis, (size, amounts) in enumerate(zip(shape(x), pads.reshape(2, -1).T, strict=True)):
        if amounts.any():
            x = build("Gather", x, np.pad(np.arange(size), amounts, mode), axis=axis)
    return x


def pixel_shuffle(node: ir.Node, build: Builder) -> Lowered:
    """PyTorch keeps each channel's block together, and TFLite each position's channels."""
    x, block = operand(node), attribute(node, "blocksize")
    if attribute(node, "mode") != "CRD":
        return None
    blocks = build("Reshape", x, [*shape(output(node))[:2], block * block, -1])
    blocks = build("Reshape", build("Transpose", blocks, perm=[0, 2, 1, 3]), shape(x))
    return build("DepthToSpace", blocks, blocksize=block)


def assignment(node: ir.Node, build: Builder) -> Lowered:
    """`x[fixed] = new` takes each row either from `x` or from `new`."""
    sizes, indices = shape(operand(node)), constant(node, 1)
    if indices is None or attribute(node, "reduction", "none") != "none":
        return None
    depth = indices.shape[-1]
    assigned = np.arange(math.prod(sizes[:depth])).reshape(sizes[:depth])[tuple(indices.reshape(-1, depth).T)]
    old, new = (build("Reshape", operand(node, index), [-1, *sizes[depth:]]) for index in (0, 2))
    return build("Reshape", _overwritten(build, old, new, 0, math.prod(sizes[:depth]), assigned), sizes)


def assignment_along_axis(node: ir.Node, build: Builder) -> Lowered:
    """`x[..., fixed] = new`: a scatter whose indices are the same all over the other axes."""
    x, indices, axis = operand(node), constant(node, 1), attribute(node, "axis", 0)
    if indices is None or attribute(node, "reduction", "none") != "none":
        return None
    lines = np.moveaxis(indices, axis, -1).reshape(-1, indices.shape[axis])
    if len(lines) * shape(x)[axis] != math.prod(shape(x)) or (lines != lines[0]).any():
        return None
    return _overwritten(build, x, operand(node, 2), axis, shape(x)[axis], lines[0])


def _overwritten(build: Builder, old: ir.Value, new: ir.Value, axis: int, size: int, places: np.ndarray) -> ir.Value:
    sources = np.arange(size)
    sources[places] = size + np.arange(len(places))
    return build("Gather", build("Concat", old, new, axis=axis), sources, axis=axis)


def _cropped(build: Builder, x: ir.Value, pads: np.ndarray) -> ir.Value:
    """Less the negative ones of `pads`, which has a row for before and a row for after."""
    if pads.min() >= 0:
        return x
    return build("Slice", x, (-pads[0]).clip(0), np.where(pads[1] < 0, pads[1], np.iinfo(np.int32).max))


def _per_channel(node: ir.Node, values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *[1] * (len(shape(output(node))) - 2))


NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
LOWERINGS = {
    "BatchNormalization": batch_norm,
    "Conv": convolution_1d,
    "ConvTranspose": transposed_convolution,
    "DepthToSpace": pixel_shuffle,
    "Elu": elu,
    "Gemm": general_product,
    "HardSigmoid": hard_sigmoid,
    "InstanceNormalization": normalise,
    "IsNaN": lambda node, build: build("Not", build("Equal", operand(node), operand(node))),
    "LayerNormalization": normalise,
    "MatMul": vector_product,
    "Mish": mish,
    "Pad": pad,
    "Reciprocal": lambda node, build: build("Div", 1.0, operand(node)),
    "ReduceL2": length,
    "ScatterElements": assignment_along_axis,
    "ScatterND": assignment,
    "Softplus": softplus,
}
