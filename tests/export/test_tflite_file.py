"""What a phone finds in a .tflite file: its signature, operators, versions and tensors."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from alight.runtime.backends.litert import open_session
from torch import nn

from .corpus import CORPUS
from .harness import BUILTINS, TOLERANCES, assert_close, captured, flatbuffer, noise, operators, written_in

FUSED = schema.ActivationFunctionType


def mobile(name, precision):
    model, inputs, _ = CORPUS[name]()
    return written_in(precision, model, inputs, ["mobile"]).content("mobile")


class TwoWays(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.deep, self.mix = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 8, 3, groups=8), nn.Conv2d(3, 8, 5)
        self.hidden, self.head = nn.Linear(8, 16), nn.Linear(16, 4)

    def forward(self, right, left):
        x = (nn.functional.relu6(self.deep(self.wide(right).relu())) + self.mix(left)).relu()
        return {"scores": self.head(self.hidden(x.mean((2, 3))).relu()), "map": self.wide(left)}


@pytest.fixture(scope="module")
def two_ways():
    return captured(TwoWays(), noise(1, 3, 9, 8), noise(1, 3, 9, 8, seed=1))


@pytest.mark.parametrize("precision", TOLERANCES)
def test_the_signature_has_the_modules_names(two_ways, precision):
    model, inputs, expected = two_ways
    interpreter = Interpreter(model_content=written_in(precision, model, inputs, ["mobile"]).content("mobile"))
    assert interpreter.get_signature_list() == {
        "serving_default": {"inputs": ["left", "right"], "outputs": ["map", "scores"]}
    }
    assert [tensor["name"] for tensor in interpreter.get_input_details()] == ["right", "left"]
    assert [tensor["name"] for tensor in interpreter.get_output_details()] == ["scores", "map"]
    assert_close(interpreter.get_signature_runner()(**inputs), expected, TOLERANCES[precision])


@pytest.mark.parametrize("precision", TOLERANCES)
def test_activations_are_fused(two_ways, precision):
    content = written_in(precision, *two_ways[:2], ["mobile"]).content("mobile")
    options = (op.builtinOptions for op in flatbuffer(content).subgraphs[0].operators)
    fused = [kind for item in options if (kind := getattr(item, "fusedActivationFunction", FUSED.NONE))]
    assert fused == [FUSED.RELU, FUSED.RELU6, FUSED.RELU, FUSED.RELU]
    assert not {"RELU", "RELU6", "MAXIMUM", "MINIMUM"} & set(operators(content))


# As GetBuiltinOperatorVersion in TensorFlow's op_version.cc gives them. Each operator not named is at version 1.
INT8 = {"CONV_2D": 3, "DEQUANTIZE": 2, "TRANSPOSE": 2}


@pytest.mark.parametrize(
    ("name", "precision", "versions"),
    [
        ("conv_dilated", "fp32", {}),
        ("conv", "fp16", {"DEQUANTIZE": 3}),
        ("conv", "int8", INT8 | {"PAD": 2}),
        ("pixels", "int8", {"CONV_2D": 3, "DEQUANTIZE": 2, "PAD": 2}),
        ("conv_grouped", "fp32", {"CONV_2D": 6}),
        ("conv_grouped", "int8", INT8 | {"CONV_2D": 6, "PAD": 2}),
        ("conv_depthwise", "fp32", {}),
        ("conv_depthwise_dilated", "fp32", {"DEPTHWISE_CONV_2D": 2}),
        ("conv_depthwise_dilated", "int8", INT8 | {"DEPTHWISE_CONV_2D": 3}),
        ("conv_transposed", "fp32", {"TRANSPOSE_CONV": 3}),
        ("residual", "int8", INT8 | {"ADD": 2}),
        ("concat_channels", "int8", INT8 | {"CONCATENATION": 2}),
        ("max_pool_padded", "int8", INT8 | {"MAX_POOL_2D": 2, "PADV2": 2}),
        ("slice", "int8", INT8 | {"SLICE": 2}),
        ("flip", "int8", INT8 | {"STRIDED_SLICE": 2}),
        ("nearest", "int8", INT8 | {"RESIZE_NEAREST_NEIGHBOR": 2}),
        ("bilinear", "fp32", {"RESIZE_BILINEAR": 3}),
        ("bilinear_corners", "fp32", {}),
        ("bilinear_corners", "int8", INT8 | {"RESIZE_BILINEAR": 2}),
        ("classifier", "fp32", {}),
        ("linear_on_columns", "fp32", {"FULLY_CONNECTED": 5}),
        ("five_dimensions", "fp32", {}),
        ("irreducible_five_dimensions", "fp32", {"SUB": 3, "TRANSPOSE": 4}),
        ("six_dimensions", "fp32", {}),
        ("integers", "fp32", {"ADD": 4, "SUB": 4, "MUL": 5}),
        ("logic", "fp32", {"STRIDED_SLICE": 3, "TRANSPOSE": 3}),
        ("deform_plain", "fp32", {}),
    ],
)
def test_each_operator_claims_the_oldest_version_that_will_do(name, precision, versions):
    codes = flatbuffer(mobile(name, precision)).operatorCodes
    assert {BUILTINS[code.builtinCode]: code.version for code in codes if code.version != 1} == versions


@pytest.mark.parametrize("name", CORPUS)
def test_a_file_stands_alone(name):
    """Only builtins, whose codes an old reader finds too; static shapes; constants that XNNPACK can read in place."""
    content = mobile(name, "fp32")
    model = flatbuffer(content)
    for code in model.operatorCodes:
        assert code.customCode is None and BUILTINS[code.builtinCode] not in ("CUSTOM", "DELEGATE")
        assert code.deprecatedBuiltinCode == min(
            code.builtinCode, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
        )
    (graph,) = model.subgraphs
    assert all(tensor.shapeSignature is None and min(tensor.shape, default=0) >= 0 for tensor in graph.tensors)
    start = np.frombuffer(content, np.uint8).ctypes.data
    assert {(buffer.data.ctypes.data - start) % 16 for buffer in model.buffers[1:]} == {0}


def test_pixels_enter_as_bytes_and_reach_an_int8_layer_within_xnnpack():
    (graph,) = flatbuffer(content := mobile("pixels", "int8")).subgraphs
    assert graph.tensors[graph.inputs[0]].type == schema.TensorType.UINT8
    assert not open_session(content, 1).unaccelerated()


@pytest.mark.parametrize("name", ["max_pool_after_relu", "max_pool_after_concat"])
def test_zeros_pad_a_maximum_where_they_can(name):
    assert "PADV2" not in operators(mobile(name, "fp32"))
