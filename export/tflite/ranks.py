"""Keeps tensors to four dimensions, as GPU delegates want, by merging the axes that an operator treats alike."""

import itertools
import math
from collections.abc import Hashable, Sequence

import numpy as np
import onnx_ir as ir

from ...graph import Builder, attribute, constant, is_projection, operand, output, shape
from .operators.arithmetic import BROADCASTING, REDUCTIONS, UNARY

MOST = 4
RESHAPES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
ELEMENTWISE = {*UNARY, *BROADCASTING, "Gelu", "LeakyRelu", "Clip"}
ALONG_AN_AXIS = {"Concat": 0, "Gather": 0, "Softmax": -1, "LogSoftmax": -1}  # with each one's default


def in_four_dimensions(node: ir.Node, build: Builder) -> ir.Value | None:
    """The same operator between two reshapes, which `skip_reshapes` then joins to those of its neighbours."""
    kind, values = node.op_type, [value for value in node.inputs if value is not None]
    sizes = [shape(value) for value in (*values, output(node))]
    if max(map(len, sizes)) <= MOST or any(0 in size for size in sizes) or is_projection(node):
        return None
    if kind == "Transpose":
        found = _transposed(build, values[0], list(attribute(node, "perm", range(len(sizes[0]))[::-1])))
    elif kind in ELEMENTWISE or (kind == "MatMul" and min(map(len, sizes)) > 1):
        found = _broadcast(build, node)
    elif kind in REDUCTIONS and (axes := constant(node, 1)) is not None and axes.size:
        reduced = [axis in axes % len(sizes[0]) for axis in range(len(sizes[0]))]
        runs = _runs(sizes[0], reduced)
        axes = [index for index, run in enumerate(runs) if reduced[run[0]]]
        found = build(kind, _merged(build, values[0], runs), axes) if axes else values[0]
    elif kind in ALONG_AN_AXIS and not (kind == "Gather" and len(sizes[1]) > 1):
        axis = attribute(node, "axis", ALONG_AN_AXIS[kind]) % len(sizes[0])
        data, rest = (values[:1], values[1:]) if kind == "Gather" else (values, [])
        found = build(kind, *(_around(build, value, shape(value), axis) for value in data), *rest, axis=1)
    elif kind == "Slice" and all(constant(node, index, 0) is not None for index in range(1, 5)):
        found = _sliced(build, node)
    else:
        return None
    return build("Reshape", found, sizes[-1])


def skip_reshapes(node: ir.Node, build: Builder) -> ir.Value | None:
    """Reads through reshapes to more than four dimensions."""
    if node.op_type not in RESHAPES:
        return None
    x = operand(node)
    while len(shape(x)) > MOST and (before := x.producer()) is not None and before.op_type in RESHAPES:
        x = operand(before)
    return None if x is operand(node) else build("Reshape", x, shape(output(node)))


def _runs(sizes: Sequence[int], roles: Sequence[Hashable]) -> list[list[int]]:
    """Neighbouring axes with one role. Those of length 1 are in none."""
    axes = [axis for axis, size in enumerate(sizes) if size > 1]
    return [list(run) for _, run in itertools.groupby(axes, roles.__getitem__)]


def _merged(build: Builder, x: ir.Value, runs: list[list[int]], rank: int = 0) -> ir.Value:
    sizes = [1] * (rank - len(shape(x))) + shape(x)
    return _reshaped(build, x, [math.prod(sizes[axis] for axis in run) for run in runs] or [1])


def _around(build: Builder, x: ir.Value, sizes: list[int], axis: int) -> ir.Value:
    return _reshaped(build, x, [math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])])


def _reshaped(build: Builder, x: ir.Value, sizes: list[int]) -> ir.Value:
    fixed = ir.convenience.get_const_tensor(x)
    return build("Reshape", x, sizes) if fixed is None else build.constant(fixed.numpy().reshape(sizes))


def _broadcast(build: Builder, node: ir.Node) -> ir.Value:
    sizes = shape(output(node))
    rank, own = len(sizes), 2 * (node.op_type == "MatMul")  # a product keeps its last two axes
    shaped = [value for value in node.inputs if value is not None and shape(value)]
    long = [[size > 1 for size in [1] * (rank - len(shape(value))) + shape(value)] for value in shaped]
    runs = _runs(sizes[: rank - own], list(zip(*long, strict=True))) + [[axis] for axis in range(rank - own, rank)]
    inputs = [_merged(build, value, runs, rank) if value in shaped else value for value in node.inputs]  # pyright: ignore
    return build(node.op_type, *inputs, **node.attributes)


def _transposed(build: Builder, x: ir.Value, wanted: list[int]) -> ir.Value:
    """At once if merging allows, and else by bringing one run of axes after another to its place."""
    sizes = shape(x)
    wanted = [axis for axis in wanted if sizes[axis] > 1]
    place = {axis: wanted.index(axis) for axis in wanted}
    runs = _runs(
        sizes, [place[axis] - sorted(wanted).index(axis) if axis in place else 0 for axis in range(len(sizes))]
    )
    lengths, order = [math.prod(sizes[axis] for axis in run) for run in runs], list(range(len(runs)))
    target = sorted(order, key=lambda run: place[runs[run][0]])
    if len(runs) <= MOST:
        return build("Transpose", _merged(build, x, runs), perm=target or [0])
    for done, run in enumerate(target):
        if (at := order.index(run)) > done:
            parts = order[:done], order[done:at], [run], order[at + 1 :]
            x = _reshaped(build, x, [math.prod(lengths[index] for index in part) for part in parts])
            x, order = build("Transpose", x, perm=[0, 2, 1, 3]), [*parts[0], run, *parts[1], *parts[3]]
    return x


def _sliced(build: Builder, node: ir.Node) -> ir.Value:
    x, sizes, starts = operand(node), shape(operand(node)), constant(node, 1)
    axes, steps = constant(node, 3, np.arange(len(starts))), constant(node, 4, np.ones_like(starts))
    for axis, start, end, step in zip((axes % len(sizes)).tolist(), starts, constant(node, 2), steps, strict=True):
        x = build("Slice", _around(build, x, sizes, axis), [start], [end], [1], [step])
        sizes[axis] = shape(output(node))[axis]
    return x
