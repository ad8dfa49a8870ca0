"""The fusion task, against a literal reading of the article on whole pictures, and as users call it."""

import json

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
import torch
import torch.nn.functional as F
from alight.models.focus.model import fusion, read_network
from alight.models.focus_lite.model import WEIGHTS
from alight.runtime import AlightError, load
from alight.runtime.images import as_pixels, write_image
from alight.runtime.tasks.focus.stacks import find_stacks
from alight.runtime.tasks.focus.windows import MARGIN, spans, window_count
from alight.validation.defocus import defocused
from scipy import ndimage

from ..commands import alight

PHOTO = skimage.data.astronaut()


@pytest.fixture(scope="module")
def model(lite_bundle):
    return load(lite_bundle, threads=1)


def pair(height=200, width=300, seed=0):
    return defocused(PHOTO[:height, :width].copy(), np.random.default_rng(seed))


def article(network, a, b):
    """The share of `a`: no tiles, blocks or half-size maps, and in float64."""
    greys = [cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) / 255 for photo in (a, b)]
    with torch.no_grad():
        features = [network.branch(torch.tensor(grey).float()[None]) for grey in greys]
        hidden = F.conv2d(
            torch.cat(features), torch.cat(network.feature.weight.chunk(2), 1), sum(network.feature.bias.chunk(2))
        )
        scores = network.output(hidden.permute(1, 2, 0)).double().softmax(-1)[..., 1].numpy()
    total, count = np.zeros((2, *a.shape[:2]))
    for (y, x), score in np.ndenumerate(scores):
        total[2 * y : 2 * y + 16, 2 * x : 2 * x + 16] += score
        count[2 * y : 2 * y + 16, 2 * x : 2 * x + 16] += 1
    choice = total / count > 0.5
    for _ in range(2):
        labels, _ = ndimage.label(choice, np.ones((3, 3)))
        choice = ~(choice & (np.bincount(labels.ravel())[labels] >= np.ceil(0.01 * choice.size)))

    def mean(x):
        return ndimage.uniform_filter(x * 1.0, 17, mode="constant") / ndimage.uniform_filter(
            count * 0 + 1, 17, mode="constant"
        )

    guide = np.where(choice, *greys)
    slope = (mean(guide * choice) - mean(guide) * mean(choice)) / (mean(guide**2) - mean(guide) ** 2 + 0.1)
    return (mean(slope) * guide + mean(mean(choice) - slope * mean(guide))).clip(0, 1)


@pytest.mark.parametrize(
    ("height", "width", "tile"), [(200, 400, (64, 96)), (380, 210, (128, 64)), (151, 233, (96, 96))]
)
def test_tiles_and_blocks_give_what_the_article_gives_on_the_whole_picture(height, width, tile):
    network, (a, b) = read_network(WEIGHTS), pair(height, width)
    network.output.weight.data /= 100  # so that no score saturates, and no vote is a tie
    spec = fusion("focus-lite", network, tile)
    found, share = spec.task_on(spec.sessions)([a, b]), article(network, a, b)
    inner = np.s_[:, :] if height % 2 == 0 else np.s_[:-32, :-32]  # an odd side is made even with a mirrored row
    assert 0.2 < share.mean() < 0.8
    np.testing.assert_allclose(found.weights[0][inner], share[inner], atol=1e-4)
    assert cv2.PSNR(found.image, np.rint(b + (a - b.astype(float)) * share[..., None]).astype(np.uint8)) > 55


@pytest.mark.parametrize("tile", [64, 66, 272])
def test_each_window_comes_from_one_tile_in_which_it_sees_no_padding(tile):
    for length in range(16, 700):
        done = 0
        for pixels, counted, place in spans(length, tile):
            assert (place.start, counted.start + pixels.start // 2) == (done, done)
            assert counted.start >= MARGIN or pixels.start == 0
            assert counted.stop <= window_count(tile) - (MARGIN if pixels.stop < length else 0)
            done = place.stop
        assert done == window_count(length)


@pytest.mark.parametrize("size", [(16, 16), (17, 301), (273, 271), (512, 512)])
def test_any_size_is_fused_and_the_shares_add_up(model, size):
    a, b = pair(*size)
    found = model(a, b)
    assert (found.image.shape, found.weights.shape) == (a.shape, (2, *size))
    np.testing.assert_allclose(found.weights.sum(0), 1, atol=1e-6)
    assert np.abs(found.image - np.einsum("nhw,nhwc->hwc", found.weights, [a, b])).max() <= 0.51


@pytest.mark.parametrize("order", [range(6), [3, 0, 5, 1, 4, 2]])
def test_a_stack_takes_each_band_from_its_sharp_photo_and_shows_the_network_each_once(order):
    spec, photo, calls = fusion("focus-lite", read_network(WEIGHTS)), skimage.data.gravel()[:240, :270], []
    band = np.arange(240)[:, None] // 40 + np.zeros(270, int)
    blurs = [photo, *(cv2.GaussianBlur(photo, (0, 0), 0.4 + 0.8 * step) for step in range(1, 6))]
    stack = [np.choose(np.abs(band - focus), blurs) for focus in order]
    found = spec.task_on({"sharpness": lambda x: calls.append(x) or spec.sessions["sharpness"](x)})(stack)
    assert len(calls) == 6
    assert [order[index] for index in found.weights[:, 20::40].mean(2).argmax(0)] == list(range(6))
    assert np.abs(found.image - np.einsum("nhw,nhw->hw", found.weights, stack)).max() < 1.6
    assert cv2.PSNR(found.image, photo) > max(cv2.PSNR(shot, photo) for shot in stack) + 10


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("bits", [12, 16])
def test_sixteen_bits_in_give_sixteen_bits_out(model, tmp_path, suffix, grey, bits):
    shallow = [cv2.cvtColor(shot, cv2.COLOR_RGB2GRAY) if grey else shot for shot in pair()]
    deep = [(shot.astype(np.uint16) << bits - 8) + 5 for shot in shallow]
    for letter, shot in zip("ab", deep, strict=True):
        cv2.imwrite(str(tmp_path / f"{letter}{suffix}"), shot if grey else shot[..., ::-1])
    found = model(tmp_path / f"a{suffix}", tmp_path / f"b{suffix}")
    np.testing.assert_array_equal(found.image[found.weights[0] == 1], deep[0][found.weights[0] == 1])
    assert cv2.PSNR((found.image >> bits - 8).astype(np.uint8), model(*shallow).image) > 42
    write_image(tmp_path / f"out{suffix}", found.image)
    np.testing.assert_array_equal(as_pixels(tmp_path / f"out{suffix}"), found.image)


def test_a_deep_tiff_with_its_colours_apart_keeps_them(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", PHOTO.transpose(2, 0, 1) * np.uint16(257), photometric="rgb", compression="zlib"
    )
    np.testing.assert_array_equal(as_pixels(tmp_path / "a.tif"), PHOTO)


def test_the_picture_comes_in_the_order_that_the_model_takes(lite_bundle, model):
    a, b = pair()
    swapped = load(lite_bundle, threads=1, bgr=True)
    found = swapped(a[..., ::-1], b[..., ::-1])
    np.testing.assert_array_equal(found.image[..., ::-1], model(a, b).image)
    np.testing.assert_array_equal(swapped.draw(found, a, b), found.image)


def test_hand_held_shots_are_aligned_first(lite_bundle, model):
    a, b = pair(512, 512)
    shake = cv2.getRotationMatrix2D((250, 250), 1.5, 1.02) + np.array([[0, 0, 9], [0, 0, -6]])
    b, inner = cv2.warpAffine(b, shake, (512, 512), flags=cv2.INTER_CUBIC), np.s_[30:-30, 30:-30]
    assert cv2.PSNR(model(a, b).image[inner], PHOTO[inner]) < 20
    aligning = load(lite_bundle, threads=1, align=True)
    assert cv2.PSNR(aligning(a, b).image[inner], PHOTO[inner]) > 33
    with pytest.raises(AlightError, match="Cannot align images 1 and 2"):
        aligning(a, np.dstack([skimage.data.gravel()] * 3))


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        ([PHOTO], "two or more images of one scene, not 1"),
        ([PHOTO, PHOTO[1:]], "image 1 is 512×512 in uint8 and image 2 is 512×511"),
        ([PHOTO, PHOTO.astype(np.uint16)], "one size and depth"),
        ([PHOTO[:15], PHOTO[:15]], "at least 16×16 pixels, not 512×15"),
    ],
)
def test_images_that_cannot_be_fused_get_the_cause(model, images, cause):
    with pytest.raises(AlightError, match=cause):
        model(*images)


def test_stacks_are_found_by_letter_or_else_by_folder(tmp_path):
    names = ["x/bee-A.jpg", "x/BEE-b.JPG", "x/bee_GT.png", "x/ant_a.png", "x/ant_b.png", "y/10.jpg", "y/9.jpg"]
    stacks = [[file.name for file in stack] for stack in find_stacks([tmp_path / name for name in names])]
    assert sorted(stacks) == [["9.jpg", "10.jpg"], ["ant_a.png", "ant_b.png"], ["bee-A.jpg", "BEE-b.JPG"]]
    for names in (["ant_1", "ant_2", "bee_1", "bee_2"], ["antA", "antB", "beeA", "beeB"]):
        stacks = find_stacks([tmp_path / f"{name}.png" for name in names])
        assert [[file.stem for file in stack] for stack in stacks] == [names[:2], names[2:]]


def test_the_command_fuses_named_files_and_the_stacks_of_a_folder(lite_bundle, model, tmp_path):
    for name, shot in zip(["one-A", "one-B", "two-A", "two-B"], [*pair(), *pair(seed=1)], strict=True):
        write_image(tmp_path / f"in/{name}.png", shot)
    files, options = sorted((tmp_path / "in").iterdir()), ["--threads", 1, "--json", "--save"]
    line = json.loads(alight("run", lite_bundle, *files[:2], *options, tmp_path / "fused.png").stdout)
    assert sum(line["shares"]) == pytest.approx(1, abs=1e-3)
    np.testing.assert_array_equal(as_pixels(tmp_path / "fused.png"), model(*pair()).image)
    alight("run", lite_bundle, tmp_path / "in", *options, tmp_path / "out")
    np.testing.assert_array_equal(as_pixels(tmp_path / "out/two.png"), model(*pair(seed=1)).image)
    assert "would replace the input" in alight("run", lite_bundle, *files[:2], "--save", files[1], status=2).stderr
    write_image(tmp_path / "in/one.png", PHOTO)
    assert "among the inputs" in alight("run", lite_bundle, *files[:2], "--save", tmp_path / "in", status=2).stderr
    assert "true or false" in alight("run", lite_bundle, *files[:2], "--set", "align=no", status=2).stderr
    assert "two or more images" in alight("run", lite_bundle, files[0], status=2).stderr
