"""The Jetson's graphs: what stays in float32, where Q/DQ pairs go, and that the simulation has their arithmetic."""

import numpy as np
import onnx
import onnx_ir as ir
import pytest
import torch
from alight.calibration.peaks import note_peaks
from alight.export import export, targets
from alight.graph import attribute, constant, operand, output
from alight.runtime import AlightError, CheckFailed
from onnx.reference import ReferenceEvaluator
from torch import nn

from .. import tiny
from .harness import Written, assert_close, captured, noise, planned

HALF, FLOAT = ir.DataType.FLOAT16, ir.DataType.FLOAT


class Residual(nn.Module):
    def __init__(self, loudness=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.stem, self.head = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 2, 1)
        self.first, self.second, self.third = (nn.Conv2d(8, 8, 3, padding=1) for _ in range(3))
        self.first.weight.data *= loudness
        self.first.bias.data *= loudness
        self.second.weight.data /= loudness

    def forward(self, x):
        x = self.stem(x).relu()
        return self.head(self.third((x + self.second(self.first(x).relu())).relu()).relu())


def written(module, precision, x=None):
    model, inputs, expected = captured(module, noise(1, 3, 12, 10) if x is None else x)
    note_peaks(model, [inputs])
    found = Written(model, precision, planned(model, inputs) if precision == "int8" else None, ["jetson"])
    graph = ir.from_proto(onnx.load_from_string(found.content("jetson"))).graph
    return found, {node.name: node for node in graph}, inputs, expected


@pytest.mark.parametrize(
    ("loudness", "held"), [(1, ["head"]), (1e5, ["first", "second", "head"]), (1e-6, ["first", "second", "head"])]
)
def test_layers_stay_in_float32_at_the_outputs_and_where_half_cannot_hold_their_values(loudness, held):
    found, nodes, inputs, expected = written(Residual(loudness), "fp16")
    assert [name for name, node in nodes.items() if node.op_type == "Conv" and output(node).dtype == FLOAT] == held
    found.check(inputs, expected)


def test_a_transformers_residual_stream_and_norms_stay_in_float32():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.inner, self.last = nn.LayerNorm(32), nn.Linear(32, 32), nn.LayerNorm(32)
            self.head = nn.Linear(32, 4)

        def forward(self, x):
            return self.head(self.last(x + self.inner(self.norm(x))))

    found, nodes, inputs, expected = written(Block(), "fp16", x := noise(1, 5, 32))
    assert [output(n).dtype for n in nodes.values() if n.op_type == "LayerNormalization" or n.name == "/add"] == [
        FLOAT
    ] * 3
    assert output(nodes["inner"]).dtype == HALF
    assert np.isfinite(found.open("jetson")({"x": x * 1e6})["output"]).all()
    found.check(inputs, expected)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_a_sampling_mode_has_no_name_that_tensorrt_would_take_for_nearest(mode):
    class Sampling(nn.Module):
        def forward(self, x):
            return nn.functional.grid_sample(x, x.permute(0, 2, 3, 1)[..., :2].tanh(), mode, align_corners=False)

    if mode == "bicubic":
        with pytest.raises(AlightError, match="cubic sampling"):
            written(Sampling(), "fp32")
        return
    found, nodes, inputs, expected = written(Sampling(), "fp32")
    (node,) = (node for node in nodes.values() if node.op_type == "GridSample")
    assert attribute(node, "mode") == {"bilinear": None, "nearest": "nearest"}[mode]
    found.check(inputs, expected)


def test_pairs_follow_tensorrts_rules():
    _, nodes, _, _ = written(Residual(), "int8")

    def rounded(node):
        return [
            value.producer() is not None and value.producer().op_type == "DequantizeLinear" for value in node.inputs
        ]

    assert [rounded(nodes[name]) for name in ("first", "second", "third")] == [[True, True, False]] * 3
    assert (rounded(nodes["/add"]), any(rounded(nodes["stem"]) + rounded(nodes["head"]))) == ([True, False], False)
    for node in (node for node in nodes.values() if node.op_type == "QuantizeLinear"):
        scale, zero = constant(node, 1), constant(node, 2)
        assert (zero.dtype, zero.any(), scale.dtype, operand(node).dtype) == (np.int8, False, np.float16, HALF)
        assert scale.ndim == (constant(node, 0) is not None) and (scale > 0).all()


@pytest.mark.parametrize(("precision", "least"), [("fp16", 3e-5), ("int8", 1e-3)])
def test_the_simulation_has_the_arithmetic_of_onnxs_reference_in_half_precision(precision, least):
    found, _, inputs, exact = written(Residual(), precision)
    model, values = onnx.load_from_string(found.content("jetson")), dict(inputs)
    evaluator = ReferenceEvaluator(model)
    values |= evaluator.rt_inits_
    in_half = {item.name for item in model.graph.value_info if item.type.tensor_type.elem_type == HALF}
    for node in evaluator.rt_nodes_:  # sums are in float32, as on tensor cores, and a dequantised value is never stored
        result = node.run(*(x.astype(np.float32) if x.dtype == np.float16 else x for x in map(values.get, node.input)))[
            0
        ]
        stored = node.output[0] in in_half and node.op_type != "DequantizeLinear"
        values[node.output[0]] = result.astype(np.float16) if stored else result
    simulated = found.open("jetson")(inputs)
    assert_close(simulated, {"output": values["output"]}, least / 3)
    with pytest.raises(AssertionError):
        assert_close(simulated, exact, least)


def test_a_faulty_half_graph_is_left_out_unless_it_was_asked_for(tmp_path, monkeypatch):
    sound = targets.TARGETS["jetson"]

    def write(model, encoding):
        written = onnx.load_from_string(sound.write(model, encoding))
        next(node for node in written.graph.node if node.op_type == "Relu").op_type = "Abs" if encoding.half else "Relu"
        return written.SerializeToString()

    monkeypatch.setitem(targets.TARGETS, "jetson", sound._replace(write=write))
    path, report = export(tiny.MODEL, tmp_path / "a", targets=["jetson"])
    assert [variant.name for variant in report.variants] == ["jetson/fp32"] and not list(path.glob("jetson/*fp16*"))
    with pytest.raises(CheckFailed, match="jetson/fp16"):
        export(tiny.MODEL, tmp_path / "b", targets=["jetson"], precision="fp16")


def test_a_plan_that_was_not_measured_for_a_jetson_gives_it_no_int8(tmp_path, tiny_data):
    elsewhere = export(tiny.MODEL, tmp_path / "a", data=tiny_data, max_drop=tiny.BUDGET, targets=["cpu"]).path
    options = {"plan": elsewhere / "plan.json", "max_drop": tiny.BUDGET, "targets": ["jetson"]}
    assert [variant.precision for variant in export(tiny.MODEL, tmp_path / "b", **options).report.variants] == [
        "fp32",
        "fp16",
    ]
    with pytest.raises(AlightError, match="not measured for the jetson target"):
        export(tiny.MODEL, tmp_path / "b", precision="int8", **options)
    assert export(tiny.MODEL, tmp_path / "b", data=tiny_data, **options).report.variants[-1].name == "jetson/int8"
