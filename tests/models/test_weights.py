"""Where weights come from, and which are refused."""

import hashlib
import os

import pytest
import safetensors.torch
import torch
from alight.export import export
from alight.models import load_model
from alight.models.downloads import Published, from_url
from alight.models.hands.weights import LANDMARKS_224, PALM
from alight.runtime import AlightError, Bundle

from .. import tiny


def published(*files):
    digest = hashlib.sha256(b"weights").hexdigest()
    return Published("net.bin", digest, "its makers", tuple(from_url(file.as_uri()) for file in files))


def test_a_download_is_checked_and_cached(tmp_path, cold_cache):
    (tmp_path / "tampered").write_bytes(b"other")
    (tmp_path / "sound").write_bytes(b"weights")
    assert published(tmp_path / "missing", tmp_path / "tampered", tmp_path / "sound").read() == b"weights"
    assert published().read() == b"weights"

    (cold_cache / "weights" / "net.bin").write_bytes(b"weig")
    with pytest.raises(AlightError, match=r"another hash.*Get it from its makers and pass it with --weights"):
        published(tmp_path / "tampered").read()


def test_a_folder_of_googles_files_needs_no_download(tmp_path, monkeypatch):
    expected = load_model("hands").weights
    for item in (PALM, LANDMARKS_224):
        (tmp_path / item.name.upper()).write_bytes(item.read())
    monkeypatch.delattr(Published, "read")
    assert load_model("hands", tmp_path).weights == expected


def test_another_networks_file_is_refused(tmp_path):
    (tmp_path / "cut.tflite").write_bytes(LANDMARKS_224.read()[:-1])
    with pytest.raises(AlightError, match=r"is not Google's hand_landmark_full\.tflite"):
        load_model("hands", tmp_path / "cut.tflite")
    safetensors.torch.save_file(tiny.plain()[0].state_dict(), tmp_path / "tiny.safetensors")
    with pytest.raises(AlightError, match="does not fit HandLandmarks"):
        load_model("hands", tmp_path / "tiny.safetensors")


def test_tuned_weights_never_get_the_shipped_plan(tmp_path, caplog):
    state = load_model("hands").networks["landmarks"].module.state_dict()
    state["landmarks.bias"] += 0.5
    torch.save(state, tmp_path / "tuned.pt")
    path, _ = export("hands", tmp_path / "tuned.alight", weights=tmp_path / "tuned.pt", targets=["mobile"])
    assert [variant.name for variant in Bundle.open(path).manifest.variants] == ["mobile/fp32"]
    assert "These weights have no plan" in caplog.text


def test_a_checkpoint_never_runs_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"stem.0.weight": MakesAFolder()}, tmp_path / "weights.pt")
    with pytest.raises(AlightError, match="plain tensors"):
        load_model(tiny.MODEL, tmp_path / "weights.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("wrapper", "prefix"), [("state_dict", ""), ("model", "module."), (None, "_orig_mod.module.")])
def test_checkpoints_as_training_scripts_save_them(wrapper, prefix, tmp_path):
    state = {prefix + name: tensor for name, tensor in tiny.other_weights()[0].state_dict().items()}
    torch.save({wrapper: state, "epoch": 3} if wrapper else state, tmp_path / "last.pt")
    expected = load_model(tiny.MODEL.replace(":plain", ":other_weights")).weights
    assert load_model(tiny.MODEL, tmp_path / "last.pt").weights == expected
