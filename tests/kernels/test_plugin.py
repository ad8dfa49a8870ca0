"""The IPluginV3, compiled against TensorRT's own headers and taken through the life of an engine."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from . import cuda_toolkit, emulation
from .cuda_kernel import ALL_NCHW, NCHW, NHWC, ROOT, SOURCE, Operands, Variant
from .cuda_plugin import (
    CHW2,
    FLOAT,
    FLOAT32_FIELD,
    HALF,
    HWC,
    HWC8,
    INT8,
    LINEAR,
    RUNTIME,
    Creator,
    Refused,
    Tensor,
    attributes_of,
)
from .cuda_sweep import ALL_CASES, VECTOR_CASES
from .sweep import Case, check

HEADERS = os.environ.get("TENSORRT_INCLUDE_DIR")
NVIDIA_RUNTIME = os.environ.get("TENSORRT_LIBRARY")

pytestmark = pytest.mark.skipif(not HEADERS, reason="TENSORRT_INCLUDE_DIR does not name TensorRT's headers")

X, W, OFFSET = Tensor((2, 16, 9, 11)), Tensor((24, 16, 3, 3)), Tensor((2, 18, 7, 9))
BIAS, MASK, Y = Tensor((24,)), Tensor((2, 9, 7, 9)), Tensor((2, 24, 7, 9))
DEFAULTS = {"strides": (1, 1), "pads": (0, 0, 0, 0), "dilations": (1, 1), "group": (1,), "offset_group": (1,)}


def build_emulated(*sources):
    return emulation.build(*sources, flags=("-isystem", HEADERS))


def load(library, runtime=None):
    return Creator(build_emulated(Path(__file__).with_name("plugin_driver.cpp")), library, runtime)


@pytest.fixture(scope="module")
def emulated():
    """The plugin over the emulated kernel, so that `enqueue` works."""
    return load(build_emulated(SOURCE, ROOT / "kernels/tensorrt/node.cpp", ROOT / "kernels/tensorrt/plugin.cpp"))


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """libalight_trt.so as a board builds it, loaded by NVIDIA's runtime."""
    if not NVIDIA_RUNTIME:
        pytest.skip("TENSORRT_LIBRARY does not name libnvinfer or libnvinfer_lean")
    if not (cuda_toolkit.find("nvcc") and shutil.which("cmake")):
        pytest.skip("nvcc or CMake is not installed")
    build = tmp_path_factory.mktemp("plugin")
    options = [f"-DTENSORRT_INCLUDE_DIR={HEADERS}", "-DCMAKE_CXX_FLAGS=-Werror"]
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "alight_trt"], check=True)
    return load(build / "libalight_trt.so", NVIDIA_RUNTIME)


@pytest.fixture(params=["emulated", "shipped"])
def creator(request):
    return request.getfixturevalue(request.param)


def dynamic(tensor):
    return tensor._replace(shape=(-1, tensor.shape[1], -1, -1))


def tensors_of(operands, variant):
    """The node's tensors as TensorRT would describe them, and their addresses."""
    layouts = (*variant.layouts[:2], NCHW, NCHW, NCHW, variant.layouts[2])
    tensors, addresses = [], []
    for values, layout in zip(operands.tensors, layouts, strict=True):
        if values is not None:
            data_type, channels_last = (HALF, HWC8) if values.dtype == torch.float16 else (FLOAT, HWC)
            tensors.append(Tensor(tuple(values.shape), data_type, channels_last if layout == NHWC else LINEAR))
            addresses.append(values.data_ptr())
    return tensors, addresses


def build_engine(creator, case, tensors):
    """The plugin of an execution context, after building, serialising and deserialising."""
    built = creator.create(attributes_of(case)).clone()
    assert built.infer_output(tensors[:-1]) == tensors[-1]._replace(format=LINEAR)
    assert built.supports(tensors)
    built.configure(tensors)
    return creator.create(built.serialise(), RUNTIME).attach()


def through_engine(creator, variant):
    def path(case, inputs):
        operands = Operands(case, inputs, variant, "cpu")
        tensors, addresses = tensors_of(operands, variant)
        build_engine(creator, case, tensors).enqueue(tensors, addresses, variant.tile)
        return operands.result()

    return path


@pytest.mark.parametrize("case", ALL_CASES, ids=str)
def test_sweep_through_a_serialised_plugin(emulated, case):
    check(through_engine(emulated, Variant(layouts=ALL_NCHW)), case, "fp16")
    check(through_engine(emulated, Variant(torch.float32)), case, "fp32")


def test_every_tactic_runs_in_hwc8(emulated):
    tactics = emulated.create({}).tactics()
    assert len(set(tactics) - {0}) == len(tactics) > 1
    for tactic in tactics:
        check(through_engine(emulated, Variant(tile=tactic)), VECTOR_CASES[0], "fp16")
    with pytest.raises(Refused):
        check(through_engine(emulated, Variant(tile=max(tactics) + 1)), VECTOR_CASES[0], "fp16")


def test_one_context_follows_changing_shapes(emulated):
    first = Case("first", strides=(2, 1))
    context = emulated.create(attributes_of(first), RUNTIME).attach()

    def path(case, inputs):
        operands = Operands(case, inputs, Variant(), "cpu")
        tensors, addresses = tensors_of(operands, Variant())
        context.change_shape(tensors)
        context.enqueue(tensors, addresses)
        return operands.result()

    for case in (first, replace(first, batch=3, size=(20, 4)), first):
        check(path, case, "fp16")


def test_identity_and_attributes(creator):
    assert creator.create({}).identity() == ["AlightDeformConv2d", "1", ""]
    assert creator.defaults() == DEFAULTS


def test_serialisation_keeps_attributes_and_input_count(creator):
    fields = {"strides": (2, 3), "pads": (4, 5, 6, 7), "dilations": (8, 9), "group": (10,), "offset_group": (11,)}
    plugin = creator.create(fields)
    plugin.configure([dynamic(X), W, dynamic(OFFSET), BIAS, dynamic(Y)])
    stored = plugin.clone().serialise()
    assert stored == fields | {"input_count": (4,)}
    assert creator.create(stored, RUNTIME).attach().serialise() == stored


@pytest.mark.parametrize("optional", [[], [BIAS], [MASK], [BIAS, MASK]], ids=["neither", "bias", "mask", "both"])
def test_output_shape(creator, optional):
    plugin = creator.create({})
    assert plugin.infer_output([X, W, OFFSET, *optional]) == Y
    assert plugin.infer_output([dynamic(X), W, dynamic(OFFSET), *optional]) == dynamic(Y)
    plugin.configure([X, W, OFFSET, *optional, Y])


@pytest.mark.parametrize(
    ("position", "change", "supported"),
    [
        *((position, {"format": HWC8}, True) for position in (0, 1, 5)),
        *((position, {"format": HWC8}, False) for position in (2, 3, 4)),
        *((position, {"type": FLOAT}, position == 2) for position in range(6)),
        (0, {"format": HWC8, "shape": (2, 12, 9, 11)}, False),
        (0, {"format": HWC8, "shape": (-1, -1, -1, -1)}, False),
        (0, {"format": HWC8, "shape": (-1, 16, -1, -1)}, True),
        (0, {"format": CHW2}, False),
        (0, {"type": INT8}, False),
    ],
)
def test_formats(creator, position, change, supported):
    tensors = [X, W, OFFSET, BIAS, MASK, Y]
    tensors[position] = tensors[position]._replace(**change)
    assert creator.create({}).supports(tensors) == supported


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([X, W], "three to five inputs"),
        ([X, W, OFFSET, BIAS, MASK, MASK], "three to five inputs"),
        ([Tensor((16, 9, 11)), W, OFFSET], "must have four dimensions"),
        ([X._replace(type=INT8), W, OFFSET], "X must be FP32 or FP16"),
        ([X, W._replace(type=FLOAT), OFFSET], "must have the type of X"),
        ([X, W, Tensor((2, 18, 9, 11))], "offset must be"),
        ([X, W, OFFSET, MASK, BIAS], "come before mask"),
    ],
)
def test_bad_inputs_stop_the_build(creator, capfd, inputs, message):
    plugin = creator.create({})
    with pytest.raises(Refused):
        plugin.configure([*inputs, plugin.infer_output(inputs)])
    assert message in capfd.readouterr().err


def test_bad_dynamic_shapes_are_refused_once_known(creator, capfd):
    plugin = creator.create({"strides": (2, 2)})
    plugin.configure([dynamic(X), W, dynamic(OFFSET), dynamic(Y)])
    with pytest.raises(Refused):
        plugin.change_shape([X, W, OFFSET, Y])
    with pytest.raises(Refused):
        plugin.enqueue([X, W, OFFSET, Y], [None] * 4)
    assert capfd.readouterr().err.count("AlightDeformConv2d: offset must be") == 2


def test_attributes_must_be_integers(creator, capfd):
    with pytest.raises(Refused):
        creator.create({"strides": (1, 1)}, field_type=FLOAT32_FIELD)
    assert "strides must be two positive integers" in capfd.readouterr().err


def test_errors_go_to_the_logger(emulated, capfd):
    with pytest.raises(Refused):
        emulated.create({"group": (0,)})
    assert capfd.readouterr().err == "logged at severity 1: AlightDeformConv2d: group must be one positive integer\n"
