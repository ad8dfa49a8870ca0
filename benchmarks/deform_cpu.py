"""Times the CPU deformable convolution beside its peers and a dense convolution, and prints a Markdown table.

python -m benchmarks.deform_cpu
"""

import functools
import importlib
import os
import site
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import onnx
import torch
import torchvision
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from .harness import print_table, take_turns
from .peers import PEER_ENVIRONMENT, python_for

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from runtime import deform, machine
else:
    from alight.runtime import deform, machine

ROUNDS = 8
TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
COLUMNS = ("Alight float", "Alight INT8", "ONNX Runtime", "OpenVINO", "torchvision", "Dense")
PEERS = COLUMNS[2:5]

Array = NDArray[np.float32]
Call = Callable[[], Array]
Engine = Callable[[bytes, dict[str, Array], int], Call]


class Shape(NamedTuple):
    """A 3×3 layer, padded by one pixel."""

    in_channels: int
    out_channels: int
    height: int
    width: int
    stride: int = 1
    offset_groups: int = 1

    def __str__(self) -> str:
        text = f"{self.in_channels}→{self.out_channels}, {self.height}×{self.width}"
        text += f", stride {self.stride}" if self.stride > 1 else ""
        return text + (f", {self.offset_groups} offset groups" if self.offset_groups > 1 else "")


SHAPES = (
    Shape(64, 64, 80, 80),
    Shape(128, 128, 40, 40),
    Shape(256, 256, 20, 20),
    Shape(32, 32, 96, 128),
    # The kernel was not tuned on these.
    Shape(48, 80, 56, 72),
    Shape(192, 96, 38, 50, stride=2),
    Shape(160, 160, 30, 44, offset_groups=4),
    Shape(384, 384, 11, 15),
)


class Problem:
    """One shape's seeded tensors, NCHW, and a call that computes it for each contestant."""

    def __init__(self, shape: Shape) -> None:
        random = np.random.default_rng(0)
        out_size = [(side - 1) // shape.stride + 1 for side in (shape.height, shape.width)]
        points = 9 * shape.offset_groups
        self.shape = shape
        self.weight = random.normal(0, 0.03, (shape.out_channels, shape.in_channels, 3, 3)).astype(np.float32)
        self.bias = random.normal(0, 0.3, shape.out_channels).astype(np.float32)
        self.inputs = {
            "x": random.normal(0, 1, (1, shape.in_channels, shape.height, shape.width)).astype(np.float32),
            "offset": random.normal(0, 2, (1, 2 * points, *out_size)).astype(np.float32),
            "mask": random.uniform(0, 1, (1, points, *out_size)).astype(np.float32),
        }
        self.nhwc_inputs = {name: array.transpose(TO_NHWC).copy() for name, array in self.inputs.items()}

    def alight(self, threads: int, int8: bool) -> Call:
        x = self.inputs["x"]
        layer = deform.DeformConv(
            self.weight,
            self.bias,
            strides=[self.shape.stride] * 2,
            pads=[1] * 4,
            offset_groups=self.shape.offset_groups,
            threads=threads,
            quantization=deform.Quantization.from_range(x.min(), x.max()) if int8 else None,
        )
        return lambda: layer(**self.nhwc_inputs).transpose(TO_NCHW)

    def torchvision(self, threads: int) -> Call:
        torch.set_num_threads(threads)
        x, offset, mask, weight, bias = map(torch.from_numpy, (*self.inputs.values(), self.weight, self.bias))
        stride = (self.shape.stride, self.shape.stride)
        return lambda: torchvision.ops.deform_conv2d(x, offset, weight, bias, stride, (1, 1), mask=mask).numpy()

    def graph(self, engine: Engine, threads: int, dense: bool, nhwc: bool) -> Call:
        """The layer as an ONNX graph. With `nhwc` it stands between transposes, which an engine may fold away."""
        inputs = self.nhwc_inputs if nhwc else self.inputs
        feed = {"x": inputs["x"]} if dense else inputs
        inward, outward = (TO_NCHW, TO_NHWC) if nhwc else (range(4), range(4))
        attributes: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [self.shape.stride] * 2, "pads": [1] * 4}
        if dense:
            layer = helper.make_node("Conv", ["x_nchw", "weight", "bias"], ["y_nchw"], **attributes)
        else:
            operands = ["x_nchw", "weight", "offset_nchw", "bias", "mask_nchw"]
            attributes["offset_group"] = self.shape.offset_groups
            layer = helper.make_node("DeformConv", operands, ["y_nchw"], **attributes)
        graph = helper.make_graph(
            [
                *(helper.make_node("Transpose", [name], [f"{name}_nchw"], perm=inward) for name in feed),
                layer,
                helper.make_node("Transpose", ["y_nchw"], ["y"], perm=outward),
            ],
            "layer",
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape) for name, array in feed.items()],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
            [numpy_helper.from_array(self.weight, "weight"), numpy_helper.from_array(self.bias, "bias")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=10)
        run = engine(model.SerializeToString(), feed, threads)
        return lambda: run().transpose(inward)


@functools.cache
def peer(name: str) -> ModuleType:
    """Imports a peer with its telemetry off. OpenVINO is no dependency of Alight, so it is installed apart."""
    os.environ.update(PEER_ENVIRONMENT)
    if name == "openvino":
        sys.path += site.getsitepackages([str(python_for(name, [name]).parents[1])])
    return importlib.import_module(name)


def onnxruntime(model: bytes, feed: dict[str, Array], threads: int) -> Call:
    options = peer("onnxruntime").SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls only
    session = peer("onnxruntime").InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, feed)[0]


def openvino(model: bytes, feed: dict[str, Array], threads: int) -> Call:
    core = peer("openvino").Core()
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(model), "CPU", options).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]


def contestants(problem: Problem, threads: int) -> list[tuple[str, Call]]:
    """Each call with its column. Where a column has several, the fastest counts."""
    calls = [
        ("Alight float", problem.alight(threads, int8=False)),
        ("Alight INT8", problem.alight(threads, int8=True)),
        ("torchvision", problem.torchvision(threads)),
    ]
    for column, engine in (("ONNX Runtime", onnxruntime), ("OpenVINO", openvino)):
        for nhwc in (False, True):
            calls.append((column, problem.graph(engine, threads, dense=False, nhwc=nhwc)))
            calls.append(("Dense", problem.graph(engine, threads, dense=True, nhwc=nhwc)))
    return calls


def require_agreement(calls: list[tuple[str, Call]]) -> None:
    expected = dict(calls)["torchvision"]()
    for column, call in calls:
        error = np.abs(call() - expected).max() / np.abs(expected).max()
        if column != "Dense" and not error < (3e-2 if column == "Alight INT8" else 1e-4):
            raise SystemExit(f"{column} differs from torchvision by {error:.2g} of the largest output")


def race(calls: list[tuple[str, Call]]) -> dict[str, float]:
    """The median milliseconds of each column's fastest call."""
    columns, timed = zip(*calls, strict=True)
    medians = list(zip(columns, take_turns(timed, ROUNDS), strict=True))
    return {column: min(median for name, median in medians if name == column) for column in COLUMNS}


def row(shape: Shape, threads: int) -> dict[str, Any]:
    calls = contestants(Problem(shape), threads)
    require_agreement(calls)
    figures = race(calls)
    figures["Float ÷ dense"] = figures["Alight float"] / figures["Dense"]
    figures["INT8 ÷ best peer"] = figures["Alight INT8"] / min(figures[name] for name in PEERS)
    return {"Layer": shape, "Threads": threads} | {name: f"{figure:.2f}" for name, figure in figures.items()}


def main() -> None:
    print(f"{machine.this_machine()}; kernel {deform.instruction_sets()[0]}.")
    print(", ".join(f"{name} {peer(name).__version__}" for name in ("onnxruntime", "openvino", "torchvision")))
    print_table((row(shape, threads) for threads in (1, 2) for shape in SHAPES), text_columns=1)


if __name__ == "__main__":
    main()
