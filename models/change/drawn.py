"""A drawn housing estate, so that a bundle can test itself without anyone's photos."""

import itertools

import cv2
import numpy as np

PLOT = (44, 80)  # pixels, with a road below each row of plots


def drawn_estate(size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Before and after. A third of the houses are new."""
    random = np.random.default_rng(0)
    dates = []
    for ground in ((125, 115, 85), (95, 105, 75)):
        patches = cv2.resize(random.normal(0, 9, (size[1] // 12, size[0] // 12)), size)
        dates.append((ground + patches[..., None]).astype(np.uint8))
    for top, left in itertools.product(range(8, size[1], PLOT[1]), range(8, size[0], PLOT[0])):
        (width, height), shade = random.integers((24, 28), (34, 44)).tolist(), random.uniform(90, 170)
        for date in (dates, dates[1:], [])[random.integers(3)]:
            date[top + 3 : top + height + 3, left + 3 : left + width + 3] //= 3  # its shadow
            date[top : top + height, left : left + width] = shade
            date[top : top + height, left + width // 2 : left + width] = 0.75 * shade
        for date in dates:
            date[top + 54 : top + 68] = (175, 170, 160)
    before, after = ((date + random.normal(0, 4, date.shape)).clip(0, 255).astype(np.uint8) for date in dates)
    return before, after
