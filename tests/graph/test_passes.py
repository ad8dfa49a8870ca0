"""Each pass, on seeded graphs: it fires where it should, not where it must not, and the results stay as they were."""

from collections import Counter

import numpy as np
import onnx
import onnx_ir as ir
import pytest
import torch
import torch.nn.functional as F
from alight.export import passes
from alight.graph import attribute, operand, output, serialise, shape, tidy, weight

from ..export.harness import assert_close
from .graphs import Sketch, evaluate

NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}

seeded = pytest.mark.parametrize("seed", range(12))


def start(seed, channels=6):
    sketch = Sketch(seed)
    return sketch, sketch.input("x", sketch.normal(sketch.one(1, 2), channels, *sketch.pair(5, 12)))


def applied(rewrite, sketch, *results, expected=None):
    """The graph after the pass. It is sound, gives what it gave before, and a second pass leaves it alone."""
    model = sketch.finish(*results)
    before = evaluate(model, sketch.inputs) if expected is None else {"output_0": expected.numpy()}
    rewrite(model.graph)
    content = serialise(tidy(model))
    onnx.checker.check_model(content, full_check=True)
    assert_close(evaluate(model, sketch.inputs), before, 1e-5)
    rewrite(model.graph)
    assert serialise(tidy(model)) == content
    return model.graph


def assert_left_alone(rewrite, sketch, *results):
    model = sketch.finish(*results)
    before = serialise(model)
    rewrite(model.graph)
    assert serialise(tidy(model)) == before


def kinds(graph):
    return Counter(node.op_type for node in graph)


def first(graph, kind):
    return next(node for node in graph if node.op_type == kind)


def batch_norm(sketch, x):
    gain, shift, mean, spread = sketch.normal(4, shape(x)[1])
    return sketch("BatchNormalization", x, gain, shift, mean, spread**2, epsilon=0.1)


@seeded
def test_a_wide_layer_between_two_linear_ones_is_merged_away(seed):
    sketch, x = start(seed)
    window = {"strides": sketch.pair(1, 2), "dilations": sketch.pair(1, 2), "pads": [2, 1, 2, 3]}
    wide = sketch.conv(x, 48, 3, group=sketch.one(1, 2), **window)
    result = sketch.conv(sketch.conv(wide, 32, group=sketch.one(1, 2)), 2, group=sketch.one(1, 2))
    graph = applied(passes.merge_linear_layers, sketch, sketch("Relu", result))
    assert kinds(graph)["Conv"] == 1
    assert weight(first(graph, "Conv")).shape == (2, 6, 3, 3)


@seeded
def test_a_widening_pointwise_layer_is_merged_into_an_unpadded_window(seed):
    sketch, x = start(seed)
    result = sketch.conv(sketch.conv(x, 24), 8, 3, pads=[0] * 4, strides=sketch.pair(1, 2))
    assert kinds(applied(passes.merge_linear_layers, sketch, result))["Conv"] == 1


@seeded
def test_linear_layers_over_rows_and_over_tokens_are_merged(seed):
    sketch, x = start(seed)
    rows, tokens = sketch("ReduceMean", x, [2, 3], keepdims=0), sketch("Transpose", x, perm=[0, 2, 3, 1])
    for inputs, outputs in ((6, 40), (40, 30), (30, 3)):
        rows = sketch("Gemm", rows, sketch.normal(outputs, inputs), sketch.normal(outputs), transB=1)
        tokens = sketch("MatMul", tokens, sketch.normal(inputs, outputs))
        tokens = sketch("Add", tokens, sketch.normal(outputs)) if sketch.one(0, 1) else tokens
    found = kinds(applied(passes.merge_linear_layers, sketch, rows, tokens))
    assert (found["Gemm"], found["MatMul"]) == (1, 1)


@pytest.mark.parametrize("case", ["bottleneck", "separable", "activation", "read twice", "padded bias", "two windows"])
def test_linear_layers_stay_apart_where_merging_would_cost_more_or_be_wrong(case):
    sketch, x = start(0, 16)
    middle = {"bottleneck": (2,), "separable": (16, 3, 16), "two windows": (64, 3)}.get(case, (64,))
    y = sketch.conv(x, *middle)
    kernel = 3 if case in ("padded bias", "two windows") else 1
    result = sketch.conv(sketch("Relu", y) if case == "activation" else y, 16, kernel)
    assert_left_alone(passes.merge_linear_layers, sketch, result, *[y] * (case == "read twice"))


@seeded
def test_a_convolution_with_few_outputs_fills_a_vector_with_its_rows(seed):
    sketch, x = start(seed, 48)
    outputs, kernel = sketch.one(1, 3), sketch.one(3, 5)
    result = sketch("Relu", sketch.conv(x, outputs, kernel, pads=sketch.pair(0, 2) + sketch.pair(0, 2)))
    graph = applied(passes.spread_kernel_rows, sketch, result)
    assert weight(first(graph, "Conv")).shape == (outputs * kernel, 48, 1, kernel)


@pytest.mark.parametrize("changes", [{"channels": 6}, {"strides": [2, 1]}, {"dilations": [2, 2]}, {"group": 2}])
def test_other_convolutions_keep_their_rows(changes):
    sketch, x = start(0, 96)
    assert_left_alone(passes.spread_kernel_rows, sketch, sketch.conv(x, **{"channels": 2, "kernel": 3} | changes))


@seeded
def test_batch_norm_is_folded(seed):
    sketch, x = start(seed)
    kernel, bias = sketch.parameters(x, 6, 3, groups := [1, 2, 6][seed % 3])
    bias = bias if seed < 8 else None
    if seed % 4 == 0:
        y = sketch("Gemm", sketch("ReduceMean", x, [2, 3], keepdims=0), sketch.normal(6, 6), bias, transB=1)
    elif seed % 4 == 1:
        y = sketch("DeformConv", x, kernel, sketch.conv(x, 18), bias, pads=[1] * 4, group=groups)
    else:
        y = sketch("Conv", x, kernel, bias, group=groups)
    name = (result := batch_norm(sketch, y)).name
    graph = applied(passes.fold_batch_norm, sketch, result)
    assert not kinds(graph)["BatchNormalization"]
    assert operand(first(graph, "Identity")).name == name


def test_folding_spares_a_weight_that_another_layer_shares():
    sketch, x = start(0)
    y = sketch.conv(x, 6)
    twin = sketch("Conv", *y.producer().inputs)
    assert not kinds(applied(passes.fold_batch_norm, sketch, batch_norm(sketch, y), twin))["BatchNormalization"]


def test_batch_norm_stays_after_an_activation_or_a_value_that_others_read():
    sketch, x = start(0)
    y, activated = sketch.conv(x, 6), sketch("Relu", sketch.conv(x, 6))
    assert_left_alone(passes.fold_batch_norm, sketch, batch_norm(sketch, y), y, batch_norm(sketch, activated))


@pytest.mark.parametrize("seed", range(48))
def test_ceil_mode_becomes_padding(seed):
    sketch, x = start(seed)
    kernel, strides, tensor = sketch.pair(1, 4), sketch.pair(2, 3), torch.tensor(sketch.inputs["x"])
    pads, counts = [sketch.one(0, size // 2) for size in kernel], seed % 3 == 1
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2, "ceil_mode": 1}
    if seed % 3:
        y = sketch("AveragePool", x, count_include_pad=int(counts), **window)
        expected = F.avg_pool2d(tensor, kernel, strides, pads, True, counts)
    else:
        y, expected = sketch("MaxPool", x, **window), F.max_pool2d(tensor, kernel, strides, pads, ceil_mode=True)
    y.shape = ir.Shape(expected.shape)  # as PyTorch's exporter knows it
    graph = applied(passes.pad_for_ceil_mode, sketch, y, expected=expected)
    assert not any(attribute(node, "ceil_mode") for node in graph)


def group_norm(sketch, x, groups):
    grouped = sketch("Reshape", x, [0, groups, -1])
    return sketch("Reshape", sketch("InstanceNormalization", grouped, *sketch.normal(2, groups)), shape(x))


@seeded
def test_group_norm_keeps_channels_apart_from_pixels(seed):
    (sketch, x), groups = start(seed), [1, 2, 3, 6][seed % 4]
    batch, channels, height, width = shape(x)
    graph = applied(passes.separate_group_channels, sketch, group_norm(sketch, x, groups))
    assert shape(output(first(graph, "InstanceNormalization"))) == [batch, groups, channels // groups, height * width]


def test_groups_that_split_a_channel_stay():
    sketch = Sketch()
    x = sketch.input("x", sketch.normal(1, 6, 4, 4))
    assert_left_alone(passes.separate_group_channels, sketch, group_norm(sketch, x, 4))


def pixels(seed):
    sketch = Sketch(seed)
    x = sketch.input("x", sketch.random.integers(256, size=(1, *sketch.pair(5, 12), 3), dtype=np.uint8))
    return sketch, sketch("Cast", x, to=ir.DataType.FLOAT)


@seeded
def test_scaled_pixels_become_a_quantised_tensor(seed):
    sketch, x = pixels(seed)
    graph = applied(passes.dequantize_pixels, sketch, sketch("Div", x, float(sketch.one(1, 300))))
    assert kinds(graph) == {"DequantizeLinear": 1, "Identity": 1}


@pytest.mark.parametrize(
    "build",
    [
        lambda sketch, x: [sketch("Div", x, -255.0)],
        lambda sketch, x: [sketch("Div", 255.0, x)],
        lambda sketch, x: [sketch("Div", x, np.array([50, 60, 70], np.float32))],
        lambda sketch, x: [sketch("Div", x, 255.0), x],
    ],
)
def test_pixels_without_one_positive_scale_stay(build):
    sketch, x = pixels(0)
    assert_left_alone(passes.dequantize_pixels, sketch, *build(sketch, x))


@seeded
def test_a_pointwise_convolution_moves_before_an_enlargement(seed):
    sketch, x = start(seed)
    positions = ["half_pixel", "align_corners", "asymmetric"][seed % 3]
    mode = NEAREST if seed % 3 == 2 else {"mode": "linear", "coordinate_transformation_mode": positions}
    amounts = [None, [*shape(x)[:2], *sketch.pair(13, 30)]] if seed % 2 else [np.array([1, 1, 2, 3], np.float32)]
    name = (y := sketch.conv(sketch("Resize", x, None, *amounts, **mode), sketch.one(1, 6))).name
    graph = applied(passes.resize_after_convolution, sketch, sketch("Relu", y), y)
    assert [node.op_type for node in graph][:3] == ["Conv", "Resize", "Relu"]
    assert output(first(graph, "Resize")).name == name


@pytest.mark.parametrize(
    ("size", "convolution"),
    [(20, {"kernel": 3}), (20, {"strides": [2, 2]}), (20, {"pads": [1] * 4}), (20, {"channels": 7}), (3, {})],
    ids=str,
)
def test_a_resize_stays_first_where_moving_it_is_wrong_or_slower(size, convolution):
    sketch, x = start(0)
    resized = sketch("Resize", x, None, None, [*shape(x)[:2], size, size], mode="linear")
    assert_left_alone(passes.resize_after_convolution, sketch, sketch.conv(resized, **{"channels": 4} | convolution))


@seeded
def test_nearest_pixels_that_engines_dispute_are_gathered(seed):
    """A factor that gives no whole size is lost on TFLite, which knows only the sizes."""
    sketch = Sketch(seed)
    x = sketch.input("x", sketch.normal(1, 2, *(10 * size + 3 for size in sketch.pair(1, 3))))
    factors = [sketch.one(1, 3) + 0.3, [0.6, 1, 2.6][seed % 3]]
    expected = F.interpolate(torch.tensor(sketch.inputs["x"]), scale_factor=factors)
    y = sketch("Resize", x, None, np.array([1, 1, *factors], np.float32), **NEAREST)
    graph = applied(passes.gather_disputed_pixels, sketch, y, expected=expected)
    assert kinds(graph) == {"Gather": sum(factor != 1 for factor in factors), "Identity": 1}


@pytest.mark.parametrize("factor", [2, 3, 4, 8])
def test_nearest_by_a_whole_factor_stays_a_resize(factor):
    sketch, x = start(factor)
    y = sketch("Resize", x, None, np.array([1, 1, factor, factor], np.float32), **NEAREST)
    assert_left_alone(passes.gather_disputed_pixels, sketch, y)


def switched_off(sketch, x, channels, dead, kernel=1, group=1):
    """A convolution whose `dead` channels are just their bias, and its activation."""
    filters, bias = sketch.parameters(x, channels, kernel, group)
    filters[dead] = 0
    y = sketch.conv(x, channels, kernel, group, (filters, bias * 20))
    return [y, sketch("Relu", y), sketch("Clip", y, 0.0, 6.0)][sketch.one(0, 2)]


@pytest.mark.parametrize("seed", range(36))
def test_dead_channels_are_removed(seed):
    (sketch, x), channels = start(seed), 64
    constant, unread, live = np.split(sketch.random.permutation(channels), np.cumsum(sketch.pair(8, 30)))
    y = switched_off(sketch, x, channels, constant if seed % 2 else [], 3)
    y = y if seed % 2 else switched_off(sketch, y, channels, constant, 3, channels)
    y = sketch("ReduceMean", y, [2, 3], keepdims=seed % 3 - 1) if seed % 3 else y
    readers = []
    for _ in range(sketch.one(1, 2)):
        matrix, bias = sketch.parameters(y, 5)
        matrix[:, unread] = 0
        flat = len(shape(y)) == 2
        readers.append(sketch("Gemm", y, matrix[..., 0, 0], bias, transB=1) if flat else sketch("Conv", y, matrix))
    node = first(applied(passes.remove_dead_channels, sketch, *readers), "Conv")
    kept = output(node).meta["channels"]
    assert len(weight(node)) == len(kept) == -(-len(live) // 16) * 16 and set(live) <= set(kept)


def test_a_layer_that_is_wholly_dead_keeps_one_vector():
    sketch, x = start(0)
    graph = applied(passes.remove_dead_channels, sketch, sketch.conv(switched_off(sketch, x, 48, slice(None)), 4))
    assert len(weight(first(graph, "Conv"))) == 16


@pytest.mark.parametrize(
    "read",
    [
        lambda sketch, y: [sketch.conv(y, 4, 3)],  # at its padding, a constant channel is not constant
        lambda sketch, y: [sketch.conv(sketch.conv(y, 48, 3, 48), 4)],
        lambda sketch, y: [sketch.conv(y, 4, group=2)],
        lambda sketch, y: [sketch.conv(y, 4), y],
    ],
)
def test_constant_channels_stay_where_no_bias_can_stand_for_them(read):
    sketch, x = start(0)
    assert_left_alone(passes.remove_dead_channels, sketch, *read(sketch, switched_off(sketch, x, 48, slice(32))))


@seeded
def test_a_split_becomes_slices(seed):
    sketch, x = start(seed)
    axis = sketch.one(-3, -1)
    sizes = np.diff([0, *sorted(sketch.random.choice(range(1, shape(x)[axis]), 2, replace=False)), shape(x)[axis]])
    node = sketch("Split", x, sizes.tolist(), axis=axis).producer()
    node.resize_outputs(3)
    for index, part in enumerate(node.outputs):
        part.name = f"part_{index}"
    graph = applied(passes.slice_for_split, sketch, node.outputs[2], sketch("Relu", node.outputs[0]))
    assert (kinds(graph)["Split"], kinds(graph)["Slice"]) == (0, 2)
