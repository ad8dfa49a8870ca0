"""The turned squares of an image that the networks look at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

PALM_AND_KNUCKLES = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
STEPS, TURNS = 4096, 1024  # a region's precision: along its side at most, and in a radian


@dataclass(frozen=True)
class Region:
    x: float  # of the centre
    y: float
    side: float
    angle: float = 0.0  # clockwise on the screen, in radians

    @classmethod
    def around_image(cls, image: np.ndarray) -> "Region":
        height, width = image.shape[:2]
        return cls(width / 2, height / 2, max(width, height))

    @classmethod
    def around_palm(cls, centre: np.ndarray, size: np.ndarray, wrist: np.ndarray, knuckle: np.ndarray) -> "Region":
        return cls._towards_fingers(centre, size, _angle(knuckle - wrist), shift=0.5, scale=2.6)

    @classmethod
    def around_landmarks(cls, landmarks: np.ndarray) -> "Region":
        """Where to look for this hand in the next frame."""
        points = landmarks[:, :2].astype(np.float64)
        angle = _angle(points[5] / 4 + points[9] / 2 + points[13] / 4 - points[0])
        axes = _axes(angle)
        upright = points[PALM_AND_KNUCKLES] @ axes.T
        low, high = upright.min(0), upright.max(0)
        return cls._towards_fingers((low + high) / 2 @ axes, high - low, angle, shift=0.1, scale=2.0)

    @classmethod
    def _towards_fingers(
        cls, centre: np.ndarray, size: np.ndarray, angle: float, shift: float, scale: float
    ) -> "Region":
        x, y = centre - shift * size[1] * _axes(angle)[1]
        side = float(max(size)) * scale
        # On a fine grid, engines whose floats differ in the last digits cut the same crop, and so agree to the end.
        step = 2.0 ** math.frexp(side)[1] / STEPS
        x, y, side = (float(np.rint(length / step)) * step for length in (x, y, side))
        return cls(x, y, side, float(np.rint(angle * TURNS)) / TURNS)

    def crop(self, image: np.ndarray, size: int, border: int) -> np.ndarray:
        """The region as a batch of one upright picture, `size` pixels on a side."""
        matrix = np.column_stack([_axes(self.angle).T * (self.side / size), self.to_image(np.zeros(2))])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=border)[None]

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """From fractions of the crop to the image's pixels."""
        return (points - 0.5) @ (_axes(self.angle) * self.side) + (self.x, self.y)

    def overlap(self, other: "Region") -> float:
        """Intersection over union, with both squares left unturned."""
        reach, smaller = (self.side + other.side) / 2, min(self.side, other.side)
        width, height = (min(max(reach - abs(gap), 0), smaller) for gap in (self.x - other.x, self.y - other.y))
        return width * height / max(self.side**2 + other.side**2 - width * height, 1e-9)


def _angle(up: np.ndarray) -> float:
    return math.atan2(up[0], -up[1])


def _axes(angle: float) -> np.ndarray:
    """Rows: the crop's right and down, as directions in the image."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])
