"""Takes a module or a graph through the writers, lints each file, and runs it on its real engine."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import torch
from ai_edge_litert import schema_py_generated as schema
from alight.calibration.calibrate import calibrate
from alight.export.capture import capture
from alight.export.passes import optimise
from alight.export.targets import TARGETS, Files
from alight.models.own import describe
from alight.runtime.networks import open_variant
from alight.runtime.samples import Call, distance, rms
from alight.validation.engines import host_engine

# The root mean square error allowed, as a share of the output's own.
TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3, "int8": 5e-2}
LOCAL_PATHS = [str(Path(__file__).parents[2]).encode(), sys.prefix.encode(), b"site-packages"]
BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def unmerged(model):
    """Optimised, but a case's layers stay as it wrote them, so that each is tested."""
    return optimise(model, plan_format=1)


def captured(module, *examples):
    """The optimised graph, its inputs by name, and PyTorch's answers."""
    network = describe("test", module.eval(), list(map(torch.tensor, examples))).networks["network"]
    return unmerged(capture(network)), network.example, network.session(network.example)


def planned(model, inputs):
    """Every eligible layer in INT8, with the ranges that these inputs reach."""
    return calibrate({"network": model}, lambda _: [Call("network", inputs, {})], "test", "")


class Written:
    """The variants of one graph in one precision."""

    def __init__(self, model, precision="fp32", plan=None, targets=TARGETS):
        self.files, self.precision = Files(), precision
        variants = self.files.add_variants({"network": model}, list(targets), precision, plan)
        self.variants = {variant.name.replace(f"/{precision}", ""): variant for variant in variants}
        for name, content in self.files.contents.items():
            assert not any(path in content for path in LOCAL_PATHS), name
            if name.endswith(".onnx"):
                onnx.checker.check_model(content, full_check=True)

    def content(self, name):
        (file,) = self.variants[name].files
        return self.files.contents[file]

    def open(self, name):
        variant = self.variants[name]
        return open_variant(variant, self.files.contents.__getitem__, 1, host_engine(variant.target)[0])["network"]

    def check(self, inputs, expected):
        for name in self.variants:
            assert_close(self.open(name)(inputs), expected, TOLERANCES[self.precision], f"{name} {self.precision}")
        return self


def assert_close(actual, expected, tolerance, label=""):
    assert actual.keys() == expected.keys(), label
    for key, array in expected.items():
        assert (actual[key].shape, actual[key].dtype) == (array.shape, array.dtype), f"{label} {key}"
        error = distance(array, actual[key]) / max(rms(array[np.isfinite(array)]), 1e-30)
        assert error <= tolerance, f"{label} {key}: {error:.3g}"


def check_every_precision(model, inputs, expected, subsets=2):
    """Float, half weights, INT8 wherever it can be, and INT8 in random subsets of those layers."""
    for precision in ("fp32", "fp16"):
        Written(model, precision).check(inputs, expected)
    plan, random = planned(model, inputs), np.random.default_rng(0)
    for share in [1] + [0.5] * subsets if plan.int8_layers() else []:
        chosen = {layer for layer in plan.int8_layers() if random.random() < share}
        Written(model, "int8", plan.with_int8(chosen)).check(inputs, expected)


def written_in(precision, model, inputs, targets=TARGETS):
    return Written(model, precision, planned(model, inputs) if precision == "int8" else None, targets)


def flatbuffer(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


def operators(content):
    """How often each builtin occurs in a .tflite file."""
    model = flatbuffer(content)
    return Counter(BUILTINS[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators)


def highest_rank(content):
    return max(len(tensor.shape) for tensor in flatbuffer(content).subgraphs[0].tensors)
