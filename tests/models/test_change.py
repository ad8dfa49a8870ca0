"""The change network: its attention against loops over pixels, its size, the shipped weights and the recipe."""

import itertools

import numpy as np
import pytest
import torch
from alight.export import export
from alight.models.change.attention import CCSA, CCTA
from alight.models.change.augment import Pair, crop, pasted
from alight.models.change.drawn import drawn_estate
from alight.models.change.network import ChangeNet
from alight.runtime import AlightError, Bundle
from alight.runtime.images import write_image
from alight.runtime.networks import open_variant
from alight.training import train
from alight.validation import validate

from ..conftest import labelled_data
from ..export.harness import captured, check_every_precision, highest_rank, noise

SHAPES = [(1, 4, 7), (2, 6, 3), (1, 1, 5), (1, 5, 1)]


def by_pixel(query, key, value):
    found = torch.zeros_like(value)
    for n, y, x in itertools.product(*map(range, query.shape[:3])):
        cross = sorted({(y, i) for i in range(query.shape[2])} | {(i, x) for i in range(query.shape[1])})
        weights = torch.stack([query[n, y, x] @ key[n, i, j] for i, j in cross]).softmax(0)
        found[n, y, x] = sum(weight * value[n, i, j] for weight, (i, j) in zip(weights, cross, strict=True))
    return found


def awake(kind, channels=16):
    torch.manual_seed(0)
    module = kind(channels).requires_grad_(False)
    module.gain.fill_(0.7)
    return module


@pytest.mark.parametrize("shape", SHAPES)
def test_spatial_attention_matches_a_loop_over_pixels(shape):
    module = awake(CCSA)
    x = expected = 2 * torch.randn(*shape, 16)
    for _ in range(2):
        expected = expected + 0.7 * by_pixel(module.query(expected), module.key(expected), module.value(expected))
    torch.testing.assert_close(module(x), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_temporal_attention_matches_a_loop_over_pixels(shape):
    module = awake(CCTA)
    first, second = dates = 2 * torch.randn(2, *shape, 16)
    for _ in range(2):
        query, key = module.query(first), module.key(second)
        first = first + 0.7 * by_pixel(query, key, module.first_value(first))
        second = second + 0.7 * by_pixel(query, key, module.second_value(second))
    torch.testing.assert_close(module(*dates), (first, second))


def test_attention_gives_the_same_on_every_target_and_in_int8():
    check_every_precision(*captured(awake(CCTA, 32), noise(1, 5, 9, 32), noise(1, 5, 9, 32, seed=1)))


def test_the_network_has_the_published_size():
    network = ChangeNet()
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(3.24e6, rel=0.01)
    assert sum(parameter.numel() for parameter in network.encoder.parameters()) == pytest.approx(1.40e6, rel=0.01)


def test_the_phones_files_stay_on_the_fast_path(change_bundle):
    bundle = Bundle.open(change_bundle)
    for variant in (variant for variant in bundle.manifest.variants if variant.target == "mobile"):
        assert not open_variant(variant, bundle.read, 1)["detector"].unaccelerated()
        assert highest_rank(bundle.read(*variant.files)) == 4


@pytest.mark.slow
def test_the_default_bundle_reaches_its_score_in_float_and_int8(tmp_path):
    folder = labelled_data("change") / "val"
    report = validate(export("change", tmp_path / "change.alight", targets=["mobile", "cpu"]).path, folder)
    assert report.passed
    for variant in report.variants:
        assert variant.figures["F1"] >= max(85, report.reference_figures["F1"] - 1)


@pytest.mark.parametrize("seed", range(8))
def test_augmentation_keeps_the_mask_on_what_changed(seed):
    random, mask = np.random.default_rng(seed), np.zeros((90, 120), np.uint8)
    mask[30:50, 40:75] = 255
    whole = Pair(np.zeros((90, 120, 3), np.uint8), np.dstack([mask] * 3), mask)
    pair = pasted(*(crop(whole, random.uniform(35, 60, 2), 64, random) for _ in range(2)), random)
    assert pair.mask.any() and not pair.before.any()
    assert np.abs(pair.after[..., 0].astype(int) - pair.mask).max() <= 1


def write_pairs(folder, count=3):
    before, after = drawn_estate((200, 200))
    for index in range(count):
        write_image(folder / f"A/{index}.png", before)
        write_image(folder / f"B/{index}.jpg", after)
        write_image(
            folder / f"label/{index}.png",
            (np.abs(np.ptp(before, 2) - 0.0) > 25) * (np.ptp(after, 2) < 18) * np.uint8(1),
        )
    return folder


def test_training_reads_the_usual_layout_and_its_weights_load(tmp_path):
    weights, best = train("change", write_pairs(tmp_path / "data"), tmp_path / "run", epochs=1, batch_size=2)
    assert 0 < best.score <= 1
    assert export("change", tmp_path / "b", weights=weights, size=192, targets=["cpu"]).report.passed


@pytest.mark.parametrize(("lost", "cause"), [("label/1.png", "1.png has no mask"), ("B/1.jpg", "for the other date")])
def test_a_pair_that_lacks_a_file_is_named(tmp_path, lost, cause):
    (write_pairs(tmp_path) / lost).unlink()
    with pytest.raises(AlightError, match=cause):
        train("change", tmp_path, tmp_path / "run", epochs=1)
