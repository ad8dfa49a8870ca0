"""Opening bundles, sound and damaged, and choosing the variant that serves."""

import logging
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alight.runtime import AlightError, Bundle, load
from alight.runtime.backends.litert import LiteRTSession

from .. import tiny
from ..bundles import edited_json, rewrite

pytestmark = pytest.mark.usefixtures("cold_cache")


def test_a_missing_bundle(tmp_path):
    with pytest.raises(AlightError, match="no bundle at"):
        load(tmp_path / "nowhere.alight")
    with pytest.raises(AlightError, match="is not a bundle"):
        load(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(tiny_bundle):
    (tiny_bundle / "manifest.json").write_text('{"format": 99, "all": "different"}')
    with pytest.raises(AlightError, match=r"format 99.*upgrade Alight"):
        load(tiny_bundle)


def test_damage_to_any_file_is_named(tiny_bundle):
    random = np.random.default_rng(0)
    for path in [path for path in tiny_bundle.rglob("*.*") if path.stem not in ("report", "manifest")]:
        sound = bytearray(path.read_bytes())
        flipped = sound.copy()
        flipped[random.integers(len(sound))] ^= 1
        path.write_bytes(flipped)
        with pytest.raises(AlightError, match=f"{path.name} does not match its hash"):
            load(tiny_bundle)
        path.unlink()
        with pytest.raises(AlightError, match=f"{path.name} is missing"):
            load(tiny_bundle)
        path.write_bytes(sound)


def test_a_garbled_manifest_is_an_error_or_changes_no_answer(tiny_bundle):
    path, random = tiny_bundle / "manifest.json", np.random.default_rng(0)
    sound, expected = path.read_bytes(), tiny.answers(tiny.sample(1))
    refused = 0
    for position in [at for at in range(len(sound)) if chr(sound[at]).isalnum()][::5]:
        path.write_bytes(sound[:position] + bytes([random.choice(list(b"xq7"))]) + sound[position + 1 :])
        try:
            found = load(tiny_bundle, "litert")(tiny.sample(1))
        except AlightError:
            refused += 1
        else:
            assert np.linalg.norm(found["map"] - expected["map"]) < tiny.BUDGET * np.linalg.norm(expected["map"])
    assert refused > 50


def test_settings_that_do_not_fit_the_networks_are_damage(hands_bundle, tmp_path):
    bundle = shutil.copytree(hands_bundle, tmp_path / "hands.alight")
    with edited_json(bundle / "manifest.json") as manifest:
        manifest["settings"]["crop_size"] = 225
    with pytest.raises(AlightError, match=r"damaged.*landmarks takes other shapes"):
        load(bundle)


def test_a_manifest_cannot_reach_outside_its_bundle(tiny_bundle):
    rewrite(tiny_bundle, "../outside", b"")
    with pytest.raises(AlightError, match="points outside it"):
        load(tiny_bundle)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "coreml"}, "no backend 'coreml'"),
        ({"precision": "fp16"}, "tensorrt backend needs a GPU.* The bundle has: mobile/fp32"),
        ({"threads": 0}, "threads must be"),
        ({"max_hands": 1}, "no setting 'max_hands'"),
        ({"outputs": ["map"]}, "no setting 'outputs'"),
    ],
)
def test_what_cannot_be_had_is_an_error_and_never_a_substitute(options, message, tiny_bundle):
    with pytest.raises(AlightError, match=message):
        load(tiny_bundle, **options)


@pytest.mark.parametrize(("slowed", "chosen"), [("fp32", "int8"), ("int8", "fp32")])
def test_the_faster_variant_is_chosen_once_and_reported(slowed, chosen, tiny_bundle, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "alight")
    slow_file = (tiny_bundle / f"mobile/network.{slowed}.tflite").read_bytes()
    opened = []

    def open_session(content, threads):
        session = LiteRTSession(content, threads)
        opened.append(content)
        return lambda inputs: (time.sleep(0.1 * (content == slow_file)), session(inputs))[1]

    monkeypatch.setattr("alight.runtime.backends.litert.open_session", open_session)
    assert load(tiny_bundle, "litert", threads=2).precision == chosen
    assert f"Chose mobile/{chosen}" in caplog.text
    opened.clear()
    again = load(tiny_bundle, "litert", threads=2)
    assert (again.precision, len(opened), len(again.choice.trials)) == (chosen, 1, 2)


def test_a_bundle_exported_as_int8_serves_int8(tiny_bundle):
    with edited_json(tiny_bundle / "manifest.json") as manifest:
        manifest["precision"] = "int8"
    assert {trial.variant for trial in load(tiny_bundle).choice.trials} == {"mobile/int8", "cpu/int8"}


def test_a_cache_that_cannot_be_written_does_not_stop_a_device(tiny_bundle, cold_cache):
    cold_cache.touch()
    assert load(tiny_bundle)(tiny.sample(0))["summary"].shape == (1, 4)


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
def test_threads_share_a_model_and_own_their_results(backend, tiny_bundle):
    model, images = load(tiny_bundle, backend, precision="fp32"), [tiny.sample(seed) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model, images * 25))
    for result, expected in zip(results, [tiny.answers(image) for image in images] * 25, strict=True):
        np.testing.assert_allclose(result["map"], expected["map"], atol=1e-4)


def test_inputs_of_another_shape_are_named(tiny_bundle):
    with pytest.raises(AlightError, match=r"'image' is float32 \(3, 32, 32\); the model takes float32 \(1, 3,"):
        load(tiny_bundle)(tiny.sample(0)[0])


def test_a_large_file_is_hashed_again_only_once_it_has_changed(tiny_bundle, cold_cache, monkeypatch):
    monkeypatch.setattr("alight.runtime.bundle.LARGE", 0)
    load(tiny_bundle, "litert")
    read, names = Bundle.read, []
    monkeypatch.setattr(Bundle, "read", lambda self, name: (names.append(name), read(self, name))[1])
    assert load(tiny_bundle, "litert").variant.files == names
    file, state = tiny_bundle / "jetson/network.fp32.onnx", (tiny_bundle / "jetson/network.fp32.onnx").stat()
    file.write_bytes(file.read_bytes()[::-1])
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))
    with pytest.raises(AlightError, match="does not match its hash"):
        load(tiny_bundle, "litert")
