"""Drawn hands: pictures that reach both networks, so that a bundle can test itself without anyone's photos."""

import cv2
import numpy as np

# An open right hand, palm forward, with the wrist at the origin and y up: each finger's joints, then its width.
FINGERS = [
    ([(0.1, 0.12), (0.36, 0.3), (0.56, 0.55), (0.72, 0.76)], 0.21),
    ([(0.25, 0.85), (0.35, 1.25), (0.41, 1.48), (0.45, 1.66)], 0.17),
    ([(0.04, 0.9), (0.06, 1.35), (0.07, 1.61), (0.07, 1.81)], 0.175),
    ([(-0.15, 0.85), (-0.22, 1.26), (-0.26, 1.5), (-0.29, 1.69)], 0.165),
    ([(-0.31, 0.74), (-0.46, 1.04), (-0.54, 1.22), (-0.6, 1.37)], 0.145),
]
PALM = [(-0.24, 0), (0.24, 0), (0.38, 0.35), (0.32, 0.9), (0.04, 0.96), (-0.2, 0.9), (-0.38, 0.75), (-0.36, 0.3)]


def drawn_hand(
    size: tuple[int, int], degrees: float, skin: tuple[int, int, int], wall: tuple[int, int, int], right: bool = True
) -> np.ndarray:
    width, height = size
    unit = min(size) * 0.36
    turn = cv2.getRotationMatrix2D((0, 0), degrees, unit)[:, :2]

    def place(points: list) -> np.ndarray:
        upright = (np.array(points) - (0, 0.85)) * (1 if right else -1, -1)
        return np.rint(upright @ turn.T + (width / 2, height / 2)).astype(np.int32)

    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [place(PALM)], 255)
    for joints, thickness in [*FINGERS, ([(0, 0), (0, -2)], 0.5)]:
        cv2.polylines(mask, [place(joints)], False, 255, round(thickness * unit))
    cover = cv2.GaussianBlur(mask / 255, (0, 0), 1.0)[..., None]
    roundness = cv2.GaussianBlur(mask / 255, (0, 0), unit * 0.06)[..., None]
    light = np.linspace(1, 0.75, height)[:, None, None]
    return np.rint(cover * (0.35 + 0.65 * roundness) * skin + (1 - cover) * light * wall).astype(np.uint8)


def drawn_hands() -> list[np.ndarray]:
    return [
        drawn_hand((640, 480), 10, (232, 180, 150), (90, 110, 130)),
        drawn_hand((360, 640), -20, (170, 120, 90), (215, 215, 205), right=False),
    ]
