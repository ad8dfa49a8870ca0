"""Faults planted in writers, files, plans and models. Each must fail validation, which must name the module."""

import shutil

import flatbuffers
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from alight.calibration.plan import Plan
from alight.export import export, targets
from alight.export.pipeline import ExportFailed
from alight.export.tflite.operators import windows
from alight.runtime import CheckFailed, load
from alight.validation import validate
from onnx import numpy_helper
from PIL import Image

from .. import tiny
from ..bundles import edited_json, rewrite


def culprits(report):
    assert not report.passed
    return {variant.name: variant.culprit for variant in report.variants if variant.failures}


def failed_export(tmp_path, model=tiny.MODEL, **options):
    with pytest.raises(ExportFailed) as failure:
        export(model, tmp_path / "out.alight", **options)
    assert [path.name for path in tmp_path.glob("*out*")] == ["out.alight.failed.html"]
    return failure.value.report


def edit_tflite(bundle, name, edit):
    model, builder = schema.ModelT.InitFromPackedBuf(bytearray((bundle / name).read_bytes()), 0), flatbuffers.Builder()
    edit(model, model.subgraphs[0].tensors)
    builder.Finish(model.Pack(builder), b"TFL3")
    rewrite(bundle, name, bytes(builder.Output()))


def edit_initializer(bundle, name, shape, edit):
    model = onnx.load(bundle / name)
    (tensor,) = [item for item in model.graph.initializer if (tuple(item.dims), item.data_type) == (shape, 1)]
    tensor.CopyFrom(numpy_helper.from_array(edit(numpy_helper.to_array(tensor)), tensor.name))
    rewrite(bundle, name, model.SerializeToString())


def test_a_wrong_pad_in_the_tflite_writer(tmp_path, monkeypatch):
    sound = windows.window_pads

    def tensorflows_pads(node, kernel):
        return np.array([[0, 0], [1, 1]]) if node.attributes["strides"].value[0] == 2 else sound(node, kernel)

    monkeypatch.setattr(windows, "window_pads", tensorflows_pads)
    report = failed_export(tmp_path)
    assert culprits(report) == {"mobile/fp32": "network:down.0"}
    assert "network:down.0" in (tmp_path / "out.alight.failed.html").read_text()


@pytest.mark.parametrize("target", ["cpu", "jetson"])
def test_a_wrong_pad_in_an_onnx_writer(target, tmp_path, monkeypatch):
    sound = targets.TARGETS[target]

    def write(*arguments):
        model = onnx.load_from_string(sound.write(*arguments))
        (node,) = [node for node in model.graph.node if node.name == "wide.0"]
        next(item for item in node.attribute if item.name == "pads").ints[:] = [2, 2, 0, 0]
        return model.SerializeToString()

    monkeypatch.setitem(targets.TARGETS, target, sound._replace(write=write))
    assert culprits(failed_export(tmp_path)) == {
        f"{target}/{p}": "network:wide.0" for p in ["fp32", "fp16"][: 1 + (target == "jetson")]
    }


def test_swapped_colour_channels(tiny_bundle):
    def swap(model, tensors):
        (buffer,) = [model.buffers[tensor.buffer] for tensor in tensors if list(tensor.shape) == [24, 3, 3, 3]]
        buffer.data = buffer.data.view(np.float32).reshape(-1, 3)[:, ::-1].ravel().view(np.uint8)

    edit_tflite(tiny_bundle, "mobile/network.fp32.tflite", swap)
    edit_initializer(tiny_bundle, "cpu/network.fp32.onnx", (40, 48, 3, 3), lambda w: w[:, [1, 0, *range(2, 48)]])
    found = culprits(validate(tiny_bundle, model=tiny.MODEL))
    assert found == {"mobile/fp32": "network:stem.0", "cpu/fp32": "network:deep.0"}
    with pytest.raises(CheckFailed, match="does not give PyTorch's answers here"):
        load(tiny_bundle, precision="fp32")


def test_one_corrupt_scale_in_a_file(tiny_bundle):
    def corrupt(model, tensors):
        (weight,) = [tensor for tensor in tensors if list(tensor.shape) == [48, 3, 3, 32]]
        weight.quantization.scale[5] *= 8

    edit_tflite(tiny_bundle, "mobile/network.int8.tflite", corrupt)
    assert culprits(validate(tiny_bundle, model=tiny.MODEL)) == {"mobile/int8": "network:wide.0"}
    assert load(tiny_bundle, "litert").precision == "fp32", "a device passes over a variant that fails its self-test"

    unaided = validate(tiny_bundle)
    assert culprits(unaided) == {"mobile/int8": None}
    assert any("--model" in note for note in unaided.notes)


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize("factor", [0.05, 40])
def test_one_corrupt_range_in_a_plan(factor, with_data, tiny_bundle, tiny_data, tmp_path):
    with edited_json(tiny_bundle / "plan.json") as plan:
        plan["layers"]["network"]["down.0"]["range"][1] *= factor
    data = tiny_data if with_data else None
    report = failed_export(tmp_path, plan=tiny_bundle / "plan.json", data=data, max_drop=tiny.BUDGET)
    assert culprits(report) == dict.fromkeys(["mobile/int8", "cpu/int8"], "network:down.0")


def test_a_layer_with_outliers_stays_in_float_and_is_named_if_forced(tiny_data, tmp_path):
    model = tiny.MODEL.replace(":plain", ":with_outliers")
    path, report = export(model, tmp_path / "sound.alight", data=tiny_data, max_drop=tiny.BUDGET)
    layers = Plan.read(path / "plan.json").layers["network"]
    assert layers["wide.convolution"].precision == "float"
    assert layers["down.0"].precision == "int8"
    assert max(variant.drop.mean for variant in report.variants) < tiny.BUDGET

    with edited_json(path / "plan.json") as plan:
        plan["layers"]["network"]["wide.convolution"]["precision"] = "int8"
    report = failed_export(tmp_path, model, plan=path / "plan.json", data=tiny_data, max_drop=tiny.BUDGET)
    assert culprits(report) == dict.fromkeys(["mobile/int8", "cpu/int8"], "network:wide.convolution")


def test_a_fault_is_caught_though_no_hand_is_found_on_either_side(hands_bundle, tmp_path):

    bundle = shutil.copytree(hands_bundle, tmp_path / "hands.alight")
    (tmp_path / "walls").mkdir()
    Image.new("RGB", (320, 240), "grey").save(tmp_path / "walls" / "wall.png")
    sound = validate(bundle, tmp_path / "walls")
    assert sound.passed
    assert "only the networks' raw outputs were checked" in sound.verdict

    edit_initializer(bundle, "cpu/landmarks.fp32.onnx", (24, 3, 3, 3), lambda weight: weight[:, ::-1])
    assert culprits(validate(bundle, tmp_path / "walls")) == {"cpu/fp32": "landmarks:stem.0"}
