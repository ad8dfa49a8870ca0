"""Colour jitter for training."""

import cv2
import numpy as np

PIVOT = 114  # the level that a change of contrast leaves alone


def recoloured(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Saturation, brightness, contrast and a slight tint. Hue stays: it tells fire, or a roof, from much else."""
    saturation, gain, contrast = random.uniform((0.6, 0.7, 0.8), (1.4, 1.3, 1.2))
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    mixing *= gain * contrast * random.uniform(0.95, 1.05, (3, 1))
    return cv2.transform(photo, np.column_stack([mixing, np.full(3, PIVOT * gain * (1 - contrast))]))
