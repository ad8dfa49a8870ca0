"""Training pictures: one photo or a mosaic of four, scaled, moved, flipped and recoloured."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...runtime.tasks.detection.letterbox import GREY, resized
from ...validation.yolo import Objects
from ..colours import recoloured

VISIBLE = 0.15  # of its area: a box that is cut to less is no longer an object
SMALLEST = 3  # pixels


def compose(
    photos: Sequence[tuple[np.ndarray, Objects]], side: int, span: float, jitter: float, random: np.random.Generator
) -> tuple[np.ndarray, Objects]:
    """A square of `side` pixels with boxes in pixels. A photo's longer side becomes about `span`, ± `jitter` of it."""
    canvas, parts = np.full((side, side, 3), GREY, np.uint8), []
    span *= random.uniform(1 - jitter, 1 + jitter)
    meeting = random.uniform(0.2, 0.8, 2) * side
    for index, (photo, (boxes, classes)) in enumerate(photos):
        if random.random() < 0.5:
            photo, boxes = cv2.flip(photo, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        stretch = random.uniform(0.9, 1.1, 2)
        size = np.maximum(np.array(photo.shape[1::-1]) * (span / max(photo.shape) * stretch), 1).astype(int)
        if len(photos) == 1:
            low, high = np.zeros(2, int), np.full(2, side)
            corner = (side - size) * random.random(2) + random.uniform(-0.05, 0.05, 2) * side
        else:  # a quarter of the canvas, showing any part of the photo that fills it
            after = np.array([index % 2, index // 2])
            low, high = (after * meeting).astype(int), np.where(after, side, meeting).astype(int)
            spare = high - low - size
            corner = low + spare * np.where(spare < 0, random.random(2), 1 - after)
        corner = corner.astype(int)
        low, high = np.maximum(low, corner), np.minimum(high, corner + size)
        if (low < high).all():
            (x1, y1), (x2, y2) = low - corner, high - corner
            canvas[low[1] : high[1], low[0] : high[0]] = recoloured(resized(photo, *size)[y1:y2, x1:x2], random)
            whole = boxes * np.tile(size, 2) + np.tile(corner, 2)
            cut = whole.clip(np.tile(low, 2), np.tile(high, 2))
            sizes, before = cut[:, 2:] - cut[:, :2], whole[:, 2:] - whole[:, :2]
            kept = (sizes.min(1) >= SMALLEST) & (sizes.prod(1) > VISIBLE * before.prod(1))
            parts.append(Objects(cut[kept], classes[kept]))
    return canvas, Objects(*map(np.concatenate, zip(Objects(np.zeros((0, 4)), np.zeros(0, int)), *parts, strict=True)))
