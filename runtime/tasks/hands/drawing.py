"""Draws hands over a picture."""

import cv2
import numpy as np

BONES = [[0, 1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [17, 18, 19, 20], [0, 5, 9, 13, 17, 0]]
LEFT, RIGHT, JOINT = (255, 140, 0), (0, 200, 120), (255, 255, 255)


def draw_hands(image: np.ndarray, landmarks: np.ndarray, right: np.ndarray) -> np.ndarray:
    canvas = image.copy()
    thickness = max(1, round(max(image.shape) / 320))
    for hand, probability in zip(np.rint(landmarks[..., :2]).astype(np.int32), right, strict=True):
        colour = RIGHT if probability > 0.5 else LEFT
        cv2.polylines(canvas, [hand[chain] for chain in BONES], False, colour, thickness, cv2.LINE_AA)
        for point in hand.tolist():
            cv2.circle(canvas, point, thickness + 1, JOINT, cv2.FILLED, cv2.LINE_AA)
    return canvas
