"""Draws labelled boxes over a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...drawing import colour_of, draw_label, zoom_for
from .boxes import Boxes


def draw_boxes(image: np.ndarray, found: Boxes, names: Sequence[str]) -> np.ndarray:
    canvas = image.copy()
    for box, score, kind in reversed(list(zip(*found, strict=True))):
        x1, y1, x2, y2 = np.rint(box).astype(int).tolist()
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour_of(int(kind)), 2 * round(2 * zoom_for(canvas)))
        draw_label(canvas, (x1, y1), int(kind), names, score)
    return canvas
