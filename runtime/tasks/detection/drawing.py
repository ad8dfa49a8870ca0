"""Draws labelled boxes over a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from .boxes import Boxes

COLOURS = [(230, 50, 20), (20, 110, 220), (20, 140, 60), (150, 60, 190), (170, 110, 0), (0, 135, 140)]
WHITE, FONT = (255, 255, 255), cv2.FONT_HERSHEY_SIMPLEX


def draw_boxes(image: np.ndarray, found: Boxes, names: Sequence[str]) -> np.ndarray:
    canvas, zoom = image.copy(), max(max(image.shape) / 1400, 0.45)
    thickness = round(2 * zoom)
    for box, score, kind in reversed(list(zip(*found, strict=True))):
        (x1, y1, x2, y2), colour = np.rint(box).astype(int).tolist(), COLOURS[kind % len(COLOURS)]
        name = names[int(kind)]
        label = f"{name if name.isascii() else f'class {kind}'} {score:.2f}"  # OpenCV's font has only ASCII
        (width, height), below = cv2.getTextSize(label, FONT, zoom, thickness)
        x, y = max(min(x1, image.shape[1] - width), 0), max(y1, height + below)
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, 2 * thickness)
        cv2.rectangle(canvas, (x, y - height - below), (x + width, y), colour, cv2.FILLED)
        cv2.putText(canvas, label, (x, y - below // 2 - 1), FONT, zoom, WHITE, thickness, cv2.LINE_AA)
    return canvas
