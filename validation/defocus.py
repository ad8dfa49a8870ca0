"""Makes a near and a far shot of one sharp photo, for when there is no real stack."""

import cv2
import numpy as np

BLURS = (1.2, 3.5)  # pixels


def defocused(photo: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random, smooth border divides the picture. Each shot is blurred on one side of it."""
    relief = cv2.resize(random.random((3, 3), np.float32), photo.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    near = (relief > np.median(relief)).view(np.uint8)
    first, second = (
        cv2.copyTo(photo, sharp, cv2.GaussianBlur(photo, (0, 0), random.uniform(*BLURS))) for sharp in (near, 1 - near)
    )
    return first, second
