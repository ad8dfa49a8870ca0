"""Fits a picture into a network's input, keeping its proportions."""

from typing import NamedTuple

import cv2
import numpy as np

from ...preprocessing import FILLS, Placement

GREY = FILLS["letterbox"]


class Letterboxed(NamedTuple):
    pixels: np.ndarray  # a batch of one
    corner: np.ndarray  # x and y of the picture within it, twice over, as in a box
    scale: np.ndarray  # the picture's pixels to each of the input's, likewise

    def to_picture(self, boxes: np.ndarray) -> np.ndarray:
        return (boxes - self.corner) * self.scale


def letterbox(image: np.ndarray, width: int, height: int) -> Letterboxed:
    left, top, across, down = Placement.within(image.shape[1::-1], (width, height))
    pixels = np.full((1, height, width, 3), GREY, np.uint8)
    pixels[0, top : top + down, left : left + across] = resized(image, across, down)
    return Letterboxed(
        pixels, np.array([left, top] * 2), np.array([image.shape[1] / across, image.shape[0] / down] * 2)
    )


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Bilinear. A large picture goes by way of twice the size, which averages 16 pixels at a fixed cost."""
    if image.shape[1] > 2 * width:
        image = cv2.resize(image, (2 * width, 2 * height))
    return cv2.resize(image, (width, height))
