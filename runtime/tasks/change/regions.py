"""A mask's connected regions, measured from their outlines: a map of labels would take four more bytes a pixel."""

from typing import NamedTuple

import cv2
import numpy as np


class Regions(NamedTuple):
    """Largest first. Pixels that touch at a corner are of one region."""

    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2
    areas: np.ndarray  # (n,), in pixels


def find_regions(mask: np.ndarray) -> Regions:
    outlines, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    boxes, areas = np.zeros((len(outlines), 4), int), np.zeros(len(outlines), int)
    for index, outline in enumerate(outlines):
        # Pick's theorem: a polygon through pixel centres has area − steps / 2 + 1 of them strictly inside.
        steps = np.abs(outline - np.roll(outline, 1, 0)).max(2).sum()
        inside = round(cv2.contourArea(outline) - steps / 2 + 1)
        if (around := family[0, index, 3]) < 0:
            boxes[index] = cv2.boundingRect(outline)
            areas[index] += inside + steps
        else:  # a hole
            areas[around] -= inside
    boxes[:, 2:] += boxes[:, :2]
    order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
    return Regions(boxes[order], areas[order])
