"""Deformable convolution in each form that a bundle holds it in."""

import numpy as np
import onnx
import pytest
from alight.calibration.eligible import ranged_values
from alight.export.targets import TARGETS
from alight.graph import shape
from alight.runtime.errors import AlightError

from ..graph.graphs import evaluate
from ..kernels.sweep import CASES, HOSTILE_CASES, Case, check
from .deform_cases import NETWORKS, network, single_layer, with_one_head, with_skips
from .harness import Written, check_every_precision, flatbuffer, highest_rank, operators, written_in


def sweep(case, precision, fixed=(), targets=TARGETS):
    model, inputs = single_layer(case, case.tensors(), fixed)
    written = written_in(precision, model, inputs, targets)
    for name in written.variants:
        check(lambda *_, name=name: written.open(name)(inputs)["output_0"], case, precision)
    return written


@pytest.mark.parametrize("case", CASES, ids=str)
def test_sweep_in_float(case):
    written = sweep(case, "fp32")
    assert list(written.variants) == ["mobile", "mobile+kernel", "cpu+kernel", "jetson", "jetson+plugin"]
    assert highest_rank(written.content("mobile")) <= 4


@pytest.mark.parametrize("case", CASES, ids=str)
def test_sweep_in_int8(case):
    written = sweep(case, "int8")
    for name in ("mobile+kernel", "cpu+kernel"):
        (kernel,) = (stage.kernel for stage in written.variants[name].networks["network"] if stage.kernel)
        assert kernel.quantization


@pytest.mark.parametrize("case", CASES[::4], ids=str)
def test_sweep_with_half_weights(case):
    sweep(case, "fp16")


@pytest.mark.parametrize("case", HOSTILE_CASES, ids=str)
def test_offsets_that_are_not_finite_sample_zero(case):
    sweep(case, "fp32")


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize("fixed", [["offset"], ["mask"], ["offset", "mask"], ["x"]], ids="+".join)
def test_inputs_may_be_constants(fixed, precision):
    sweep(Case("constants", 12, 6, groups=2, offset_groups=3, batch=2), precision, fixed)


@pytest.mark.parametrize("build", NETWORKS)
def test_networks_match_onnx_runtimes_own_operator(build):
    model, inputs = network(build)
    check_every_precision(model, inputs, evaluate(model, inputs))


def test_offsets_and_masks_stay_in_float():
    model, inputs = network(with_one_head)
    node = next(node for node in model.graph if node.op_type == "DeformConv")
    head = next(other.outputs[0] for other in model.graph if shape(other.outputs[0])[1] == 27)
    assert not {head, node.inputs[2], node.inputs[4]} & set(ranged_values(model.graph).values())
    written = written_in("int8", model, inputs)
    for name, content in written.files.contents.items():
        if name.endswith(".tflite"):
            tensors = flatbuffer(content).subgraphs[0].tensors
            depths = {tensor.shape[-1] for tensor in tensors if tensor.quantization and not tensor.buffer}
            assert depths and not depths & {9, 18, 27}, name
        elif name.endswith(".onnx"):
            graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(content)).graph
            types = [value.type.tensor_type for value in graph.value_info]
            depths = {
                size.dim_value
                for kind in types
                if kind.elem_type in (onnx.TensorProto.UINT8, onnx.TensorProto.INT8)
                for size in kind.shape.dim[1:2]
            }
            assert depths and not depths & {9, 18, 27}, name


@pytest.mark.parametrize("build", [with_skips, with_one_head])
def test_only_the_networks_own_input_and_output_are_transposed(build):
    written = Written(network(build)[0], targets=["mobile"])
    assert operators(written.content("mobile"))["TRANSPOSE"] == 2
    stages = [written.files.contents[file] for file in written.variants["mobile+kernel"].files if "tflite" in file]
    assert sum(operators(stage)["TRANSPOSE"] for stage in stages) == 2


def test_the_plugin_node_is_as_the_plugin_reads_it():
    case = Case("plugin", 12, 6, strides=(2, 1), pads=(0, 3, 2, 1), dilations=(1, 2), groups=2, offset_groups=3)
    written = Written(single_layer(case, case.tensors())[0], targets=["jetson"])
    model = onnx.load_from_string(written.content("jetson+plugin"))
    node = model.graph.node[0]
    assert (node.op_type, node.domain) == ("AlightDeformConv2d", "alight")
    assert node.input[::2] == ["x", "offset", "mask"] and all(node.input)
    assert {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute} == {
        **{"plugin_version": b"1", "plugin_namespace": b"", "group": 2, "offset_group": 3},
        **{"strides": [2, 1], "pads": [0, 3, 2, 1], "dilations": [1, 2]},
    }
    assert {node.domain for node in onnx.load_from_string(written.content("jetson")).graph.node} == {""}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("tensors", "attributes", "message"),
    [
        ({"offset": (1, 16, 9, 11)}, {}, "offset"),
        ({"offset": (1, 18, 9, 10)}, {}, "offset"),
        ({"mask": (2, 9, 9, 11)}, {}, "mask"),
        ({"weight": (8, 7, 3, 3)}, {}, "channels"),
        ({"weight": (7, 4, 3, 3), "bias": (7,)}, {"group": 2}, "channels"),
        ({"offset": (1, 54, 9, 11), "mask": (1, 27, 9, 11)}, {"offset_group": 3}, "channels"),
        ({"bias": (7,)}, {}, "bias"),
        ({"x": (1, 8, 9)}, {}, "two dimensions"),
        ({}, {"strides": [0, 1]}, "strides"),
        ({}, {"dilations": [1]}, "dilations"),
        ({}, {"pads": [1, 1]}, "pads"),
        ({}, {"offset_group": 0}, "offset_group"),
    ],
)
def test_inconsistent_layers_are_named(target, tensors, attributes, message):
    case = Case("plain")
    wrong = case.tensors()._replace(**{name: np.ones(sizes, np.float32) for name, sizes in tensors.items()})
    with pytest.raises(AlightError, match=message) as error:
        Written(single_layer(case, wrong, **attributes)[0], targets=[target])
    assert "'layer/DeformConv" in str(error.value)
