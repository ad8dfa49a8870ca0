"""A drawn forest fire, so that a bundle can test itself without anyone's photos."""

import cv2
import numpy as np


def drawn_fire(size: tuple[int, int] = (480, 360), seed: int = 0) -> np.ndarray:
    """Flames about the middle of the lower half, and a plume that leans to the right above them."""
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(np.linspace(0, 1, size[1]), np.linspace(0, 1, size[0]), indexing="ij")

    def texture(across: int, down: int, octaves: int = 5) -> np.ndarray:
        grids = (random.normal(size=(down << octave, across << octave)) / 1.6**octave for octave in range(octaves))
        return sum((cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC) for grid in grids), np.zeros(x.shape))

    def paint(canvas: np.ndarray, cover: np.ndarray, colour: np.ndarray) -> np.ndarray:
        return canvas + cover.clip(0, 1)[..., None] * (colour - canvas)

    canvas = (110, 150, 205) + y[..., None] * (160, 120, 60)
    canvas = paint(canvas, (y - 0.45 + 0.02 * texture(5, 2)) * 80, (45, 70, 35) + 12 * texture(24, 20, 4)[..., None])
    rise = (0.72 - y).clip(0)
    plume = 1.3 - np.abs(x - 0.5 - 0.35 * rise) / (0.07 + 0.3 * rise) + 0.25 * texture(7, 6)
    canvas = paint(canvas, plume * (rise * 12).clip(0, 1), (150, 146, 142) + 18 * texture(6, 5)[..., None])
    heat = 1 - np.hypot((x - 0.5) / 0.16, (y - 0.78) / np.where(y < 0.78, 0.2, 0.05)) + 0.17 * texture(22, 6, 4)
    canvas = paint(canvas, heat * 5, (255, 80, 10) + heat.clip(0, 1)[..., None] ** (1, 1, 3) * (0, 190, 170))
    return canvas.clip(0, 255).astype(np.uint8)
