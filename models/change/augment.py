"""Training crops of a pair: flipped, scaled, rotated, blurred, recoloured and swapped, as in the article."""

from typing import NamedTuple

import cv2
import numpy as np

from ..colours import recoloured

SCALES = np.log((0.75, 1.33))


class Pair(NamedTuple):
    before: np.ndarray
    after: np.ndarray
    mask: np.ndarray  # 0 or 255


def crop(pair: Pair, centre: np.ndarray, side: int, random: np.random.Generator) -> Pair:
    angle = random.uniform(0, 360) if random.random() < 0.5 else 90 * random.integers(4)
    view = cv2.getRotationMatrix2D((0, 0), float(angle), float(np.exp(random.uniform(*SCALES))))
    view[:, 0] *= random.choice([-1, 1])
    view[:, 2] = centre - view[:, :2] @ (side / 2, side / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return Pair(*(cv2.warpAffine(part, view, (side, side), None, flags, cv2.BORDER_REFLECT) for part in pair))


def pasted(pair: Pair, donor: Pair, random: np.random.Generator) -> Pair:
    """With the donor's changes and a little of the ground about them, in both dates."""
    reach = 2 * int(random.integers(2, 9)) + 1
    cover = cv2.blur(cv2.dilate(donor.mask, np.ones((reach, reach), np.uint8)), (5, 5)) / np.float32(255)
    return Pair(*(cv2.blendLinear(new, old, cover, 1 - cover) for new, old in zip(donor, pair, strict=True)))


def photographed(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As another camera would see it, on another day."""
    if random.random() < 0.2:
        image = cv2.GaussianBlur(image, (5, 5), random.uniform(0.3, 1.2))
    return recoloured(image, random) if random.random() < 0.8 else image
