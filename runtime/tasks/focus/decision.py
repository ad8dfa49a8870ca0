"""From the windows' logits to a choice for each cell: segmentation, and the removal of small regions."""

import cv2
import numpy as np

from .windows import CELL, WINDOW

REACH = WINDOW - 1


def segmented(logits: np.ndarray) -> np.ndarray:
    """1 for each cell where the mean score of the windows that cover it is above a half."""
    leaning = cv2.copyMakeBorder(np.tanh(logits / 2), REACH, 0, REACH, 0, cv2.BORDER_CONSTANT)  # 2 × score − 1
    votes = cv2.boxFilter(leaning, -1, (WINDOW, WINDOW), None, (0, 0), False, cv2.BORDER_CONSTANT)
    return (votes > 0).view(np.uint8)


def without_small_regions(choice: np.ndarray, shape: tuple[int, ...], share: float) -> np.ndarray:
    """Regions under this share of the picture go over to the other side: first those of ones, then those of zeros."""
    odd_height, odd_width = (side % CELL for side in shape)
    for _ in range(2):
        count, labels, statistics, _ = cv2.connectedComponentsWithStats(choice, connectivity=8)
        below, beside = (np.bincount(edge, minlength=count) for edge in (labels[-1], labels[:, -1]))
        pixels = CELL * (CELL * statistics[:, cv2.CC_STAT_AREA] - odd_height * below - odd_width * beside)
        pixels[labels[-1, -1]] += odd_height * odd_width  # of an odd side's last cells, half lies outside
        vanishes = pixels < share * shape[0] * shape[1]
        vanishes[0] = True  # the other side
        choice = vanishes.view(np.uint8).take(np.asarray(labels, np.int32))
    return choice
