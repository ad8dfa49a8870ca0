"""Declared pre-processing gives the pixels that torchvision and OpenCV gave the model in training."""

import cv2
import numpy as np
import pytest
import skimage.data
from alight.runtime.preprocessing import Preprocessing
from PIL import Image
from torchvision import transforms

SIZES = [(451, 300), (300, 451), (64, 64), (37, 500), (20, 11), (1000, 333)]


def picture(size):
    return cv2.resize(skimage.data.chelsea(), size)


def declared(width=48, height=48, **options):
    return Preprocessing(width, height, [0] * 3, [1] * 3, **options)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("resample", ["bilinear", "bicubic"])
def test_as_torchvision(size, resample):
    image, mode = Image.fromarray(picture(size)), transforms.InterpolationMode(resample)
    stretched = declared(48, 40, resample=resample)(picture(size))
    np.testing.assert_array_equal(stretched[0], transforms.Resize((40, 48), mode)(image))
    cropped = declared(56, 56, fit="crop", crop=0.875, resample=resample)(picture(size))
    expected = np.asarray(transforms.CenterCrop(56)(transforms.Resize(64, mode)(image)), int)
    np.testing.assert_allclose(cropped[0], expected, atol=1)


@pytest.mark.parametrize("size", SIZES)
def test_as_opencv(size):
    fitting = declared(fit="crop", resample="opencv")
    left, top, *resized = fitting.placement(*size)
    expected = cv2.resize(picture(size), resized)[-top : 48 - top, -left : 48 - left].astype(int)
    np.testing.assert_allclose(fitting(picture(size))[0], expected, atol=2)


@pytest.mark.parametrize(("fit", "fill"), [("pad", 0), ("letterbox", 114)])
def test_padding_keeps_the_proportions_and_centres(fit, fill):
    pixels = declared(fit=fit)(np.full((100, 200, 3), 250, np.uint8))[0, :, 0, 0]
    assert pixels.tolist() == [fill] * 12 + [250] * 24 + [fill] * 12


def test_a_model_of_one_channel_gets_grey():
    grey = Preprocessing(451, 300, [0], [1])(picture((451, 300)))
    np.testing.assert_allclose(
        grey[0, ..., 0], np.asarray(Image.fromarray(picture((451, 300))).convert("L"), int), atol=1
    )
