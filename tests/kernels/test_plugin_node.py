"""The plugin's logic through its C interface, which needs none of TensorRT's headers."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p

import pytest
import torch

from . import emulation
from .cuda_kernel import ALL_NCHW, NCHW, NHWC, ROOT, TYPES, Call, Operands, Variant
from .cuda_plugin import attributes_of
from .sweep import CASES

FP32, FP16, UNSUPPORTED = TYPES[torch.float32], TYPES[torch.float16], -1
SHAPES = {
    "x": (2, 16, 9, 11),
    "weight": (24, 16, 3, 3),
    "offset": (2, 18, 7, 9),
    "bias": (24,),
    "mask": (2, 9, 7, 9),
    "output": (2, 24, 7, 9),
}


class Node(ctypes.Structure):
    _fields_ = (("values", c_int32 * 11),)


class Field(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("values", POINTER(c_int32)), ("count", c_int32))


class Tensor(ctypes.Structure):
    _fields_ = (("type", c_int32), ("layout", c_int32), ("rank", c_int32), ("dims", c_int64 * 4), ("data", c_void_p))


def tensor(shape, element_type=FP16, layout=NCHW, data=None):
    return Tensor(element_type, layout, len(shape), tuple(shape), data)


def succeed(error):
    if error:
        raise ValueError(error.decode())


@pytest.fixture(scope="module")
def library():
    library = ctypes.CDLL(str(emulation.build(ROOT / "kernels/tensorrt/node.cpp")))
    library.alight_node_default.restype = Node
    library.alight_node_get.restype = Field
    library.alight_node_set.restype = library.alight_node_bind.restype = c_char_p
    return library


def make_node(library, **fields):
    node = library.alight_node_default()
    for name, values in fields.items():
        field = Field(name.encode(), (c_int32 * len(values))(*values), len(values))
        succeed(library.alight_node_set(byref(node), field))
    return node


def bind(library, tensors, **attributes):
    node, call = make_node(library, input_count=[len(tensors) - 1], **attributes), Call()
    succeed(library.alight_node_bind(byref(node), (Tensor * len(tensors))(*tensors), byref(call)))
    return call


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_node_binds_to_the_call_that_the_sweep_checks(library, case):
    operands = Operands(case, case.tensors(), Variant(layouts=ALL_NCHW), "cpu")
    present = [values for values in operands.tensors if values is not None]
    tensors = [tensor(values.shape, TYPES[values.dtype], data=values.data_ptr()) for values in present]
    assert bytes(bind(library, tensors, **attributes_of(case))) == bytes(operands.call)


@pytest.mark.parametrize("name", ["x", "weight", "output"])
def test_each_layout_reaches_the_call(library, name):
    call = bind(library, [tensor(shape, layout=NHWC if key == name else NCHW) for key, shape in SHAPES.items()])
    layouts = {"x": call.input_layout, "weight": call.weight_layout, "output": call.output_layout}
    assert layouts == dict.fromkeys(layouts, NCHW) | {name: NHWC}


def test_fields_read_back_as_set(library):
    fields = {"strides": [2, 3], "pads": [4, 5, 6, 7], "dilations": [8, 9], "group": [10], "offset_group": [11]}
    fields["input_count"] = [4]
    node = make_node(library, **fields)
    stored = [library.alight_node_get(byref(node), index) for index in range(len(fields))]
    assert {field.name.decode(): field.values[: field.count] for field in stored} == fields


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"strides": [1]}, "strides must be two positive"),
        ({"strides": [1, 0]}, "strides must be two positive"),
        ({"pads": [1, 1]}, "pads must be four"),
        ({"pads": [0, 0, 0, -1]}, "pads must be four"),
        ({"dilations": []}, "dilations must be two positive"),
        ({"offset_group": [0]}, "offset_group must be one positive"),
        ({"padding": [1, 1]}, "the only attributes are"),
        ({"group": [5]}, "groups must divide the input channels"),
        ({"group": [2]}, "W must have the channels of X divided by group"),
        ({"offset_group": [2]}, "offset must be"),
        ({"dilations": [2**31 - 1, 1]}, "larger than the padded input"),
        ({"pads": [2**31 - 1] * 4}, "at most 2\\^24"),
    ],
)
def test_bad_attributes_are_refused(library, attributes, message):
    with pytest.raises(ValueError, match=message):
        bind(library, [tensor(shape) for shape in SHAPES.values()], **attributes)


@pytest.mark.parametrize(
    ("name", "replacement", "message"),
    [
        ("x", tensor((16, 9, 11)), "four dimensions"),
        ("x", tensor((2**32 + 2, 16, 9, 11)), "each below 2\\^31"),
        ("x", tensor((2, 16, 2, 11)), "larger than the padded input"),
        ("x", tensor(SHAPES["x"], UNSUPPORTED), "X must be FP32 or FP16"),
        ("x", tensor(SHAPES["x"], layout=UNSUPPORTED), "the layout must be"),
        ("x", tensor((2, 12, 9, 11), layout=NHWC), "unpadded NHWC"),
        ("weight", tensor(SHAPES["weight"], FP32), "the type of X"),
        ("offset", tensor((1, 18, 7, 9)), "offset must be"),
        ("offset", tensor(SHAPES["offset"], FP32, NHWC), "the layout must be"),
        ("bias", tensor((23,)), "one value for each filter"),
        ("bias", tensor((1, 24, 1, 1)), "B must have one dimension"),
        ("mask", tensor((2, 18, 7, 9)), "mask must be"),
        ("output", tensor((2, 24, 9, 11)), "the output must be"),
    ],
)
def test_bad_tensors_are_refused(library, name, replacement, message):
    with pytest.raises(ValueError, match=message):
        bind(library, [replacement if key == name else tensor(shape) for key, shape in SHAPES.items()])


@pytest.mark.parametrize("inputs", [0, 2, 6])
def test_a_wrong_number_of_inputs_is_refused(library, inputs):
    with pytest.raises(ValueError, match="three to five inputs"):
        bind(library, [tensor(SHAPES["x"])] * (inputs + 1))
