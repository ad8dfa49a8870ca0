"""The pre-processing that a user declares for their own model. It resizes as their training library does."""

import math
from typing import Literal, NamedTuple

import cv2
import msgspec
import numpy as np
from PIL import Image

Fit = Literal["stretch", "crop", "pad", "letterbox"]
Resampling = Literal["bilinear", "bicubic", "opencv"]
FILLS = {"pad": 0, "letterbox": 114}
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


class Placement(NamedTuple):
    """Of the whole resized picture, in the network's input. Where it is cropped, `left` or `top` is negative."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def within(cls, size: tuple[int, ...], frame: tuple[int, int]) -> "Placement":
        """As large as fits, in the middle."""
        factor = min(frame[0] / size[0], frame[1] / size[1])
        across, down = (max(round(side * factor), 1) for side in size)
        return cls((frame[0] - across) // 2, (frame[1] - down) // 2, across, down)


class Preprocessing(msgspec.Struct, frozen=True):
    """The network itself applies `mean` and `std`, so it takes plain bytes on every target."""

    width: int
    height: int
    mean: list[float]  # for each channel, of pixels from 0 to 1; one channel means grey
    std: list[float]
    fit: Fit = "stretch"
    crop: float = 1.0  # the share of the resized picture's shorter side that a crop keeps
    resample: Resampling = "bilinear"

    def placement(self, width: int, height: int) -> Placement:
        if self.fit == "stretch":
            return Placement(0, 0, self.width, self.height)
        if self.fit == "crop":  # with torchvision's roundings
            across, down = (math.floor(side / self.crop + 1e-6) for side in (self.width, self.height))
            across, down = max(across, down * width // height), max(down, across * height // width)
            return Placement(round((self.width - across) / 2), round((self.height - down) / 2), across, down)
        return Placement.within((width, height), (self.width, self.height))

    def windows(self, width: int, height: int) -> tuple[tuple[slice, slice], tuple[float, float, float, float]]:
        """The rows and columns of the input that show a picture of this size, and the box of it that they show."""
        left, top, across, down = self.placement(width, height)
        x1, y1, x2, y2 = max(left, 0), max(top, 0), min(left + across, self.width), min(top + down, self.height)
        xs, ys = [(x - left) * width / across for x in (x1, x2)], [(y - top) * height / down for y in (y1, y2)]
        return (slice(y1, y2), slice(x1, x2)), (xs[0], ys[0], xs[1], ys[1])

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """From RGB to a batch of one, channels last."""
        image = image if len(self.mean) == 3 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        pixels = np.full((1, self.height, self.width, len(self.mean)), FILLS.get(self.fit, 0), np.uint8)
        window, box = self.windows(*image.shape[1::-1])
        shown = pixels[0][window]
        shown[...] = self._resized(image, box, (shown.shape[1], shown.shape[0])).reshape(shown.shape)
        return pixels

    def _resized(self, image: np.ndarray, box: tuple[float, float, float, float], size: tuple[int, int]) -> np.ndarray:
        if self.resample != "opencv":
            return np.asarray(Image.fromarray(image).resize(size, FILTERS[self.resample], box))
        if self.fit != "crop":
            return cv2.resize(image, size)
        across, down = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]  # what is cut off is never made
        matrix = np.array([[across, 0, box[0] + across / 2 - 0.5], [0, down, box[1] + down / 2 - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
