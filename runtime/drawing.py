"""The colours and labels of classes."""

from collections.abc import Sequence

import cv2
import numpy as np

COLOURS = [(230, 50, 20), (20, 110, 220), (20, 140, 60), (150, 60, 190), (170, 110, 0), (0, 135, 140)]
WHITE, FONT = (255, 255, 255), cv2.FONT_HERSHEY_SIMPLEX


def colour_of(kind: int) -> tuple[int, int, int]:
    return COLOURS[kind % len(COLOURS)]


def zoom_for(canvas: np.ndarray) -> float:
    return max(max(canvas.shape) / 1400, 0.45)


def draw_label(canvas: np.ndarray, corner: tuple[int, int], kind: int, names: Sequence[str], score: float) -> None:
    """Above `corner`, as far as that lies within the picture."""
    zoom = zoom_for(canvas)
    label = f"{names[kind] if names[kind].isascii() else f'class {kind}'} {score:.2f}"  # OpenCV's font has only ASCII
    (width, height), below = cv2.getTextSize(label, FONT, zoom, round(2 * zoom))
    x, y = max(min(corner[0], canvas.shape[1] - width), 0), max(corner[1], height + below)
    cv2.rectangle(canvas, (x, y - height - below), (x + width, y), colour_of(kind), cv2.FILLED)
    cv2.putText(canvas, label, (x, y - below // 2 - 1), FONT, zoom, WHITE, round(2 * zoom), cv2.LINE_AA)
