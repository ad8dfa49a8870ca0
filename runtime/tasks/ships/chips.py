"""Reads a chip as the authors do, and tells from its name what it shows."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ...checks import check_range
from ...errors import AlightError
from ...images import NO_DATA_TAG, ImageLike, as_rgb, opened

MODALITIES = ("optical", "sar")
METRES = {"optical": 0.75, "sar": 1.0}  # a pixel, of the satellites in the HOSS data set
WORDS = {"rgb": "optical", "opt": "optical", "optical": "optical", "sar": "sar"}
LONGEST_SIDE = 8192
NUMBERED = re.compile(r"(-?\d+)_s\d+c\d+(?:_.*)?|(-1)_.*", re.IGNORECASE)  # 0002_s05c1_RGB; -1 is nobody's


@dataclass(frozen=True)
class Chip:
    """A picture cut to one ship, with what its name may not say."""

    image: ImageLike
    modality: str | None = None
    metres_per_pixel: float | None = None

    def __post_init__(self) -> None:
        if self.modality not in (None, *MODALITIES):
            raise AlightError(f"modality is {' or '.join(MODALITIES)}, not {self.modality!r}.")
        if self.metres_per_pixel is not None:
            check_range("metres_per_pixel", self.metres_per_pixel, 0.01, 100)

    def prepared(self, bgr: bool = False) -> list[np.ndarray]:
        """Its 8-bit RGB pixels; and whether it is SAR, its width and its height in metres."""
        path = Path(self.image) if isinstance(self.image, (str, os.PathLike)) else None
        values, name = stored_values(self.image, bgr), path or "this chip"
        modality = self.modality or (path and modality_in(path)) or _evident_modality(values)
        if not modality:
            raise AlightError(
                f"Is {name} optical or SAR? End its name in _RGB or _SAR, or set modality to optical or sar."
            )
        if max(values.shape) > LONGEST_SIDE:
            raise AlightError(
                f"A chip shows one ship, in {LONGEST_SIDE} pixels at most; {name} has {max(values.shape)}."
            )
        if modality == "optical" and values.dtype.kind == "f" and not 0 <= values.min() <= values.max() <= 1:
            raise AlightError(f"{name} is taken as optical, but holds floats outside 0 to 1. Is it SAR?")
        pixels = as_rgb(_amplitudes(values, name) if modality == "sar" else values)
        metres = self.metres_per_pixel or METRES[modality]
        return [pixels, np.array([modality == "sar", pixels.shape[1] * metres, pixels.shape[0] * metres])]


def modality_in(path: Path) -> str | None:
    """The last word of the name that is one."""
    return next((WORDS[word] for word in reversed(re.findall("[a-z]+", path.stem.casefold())) if word in WORDS), None)


def identity_in(path: Path) -> str | None:
    """The ship's number, in a name such as the HOSS data set has."""
    found = NUMBERED.fullmatch(path.stem)
    return found and (found[1] or found[2])


def stored_values(image: ImageLike, bgr: bool = False) -> np.ndarray:
    """One channel as it is stored, or else 8-bit RGB."""
    if isinstance(image, (str, os.PathLike)):
        with opened(Path(image)) as file:
            if len(file.getbands()) == 1 and file.mode != "P":
                values, missing = stored_values(file, bgr), getattr(file, "tag_v2", {}).get(NO_DATA_TAG)
                with np.errstate(over="ignore"):
                    return values if missing is None else np.where(values == np.float32(missing), 0, values)
    elif isinstance(image, Image.Image) and image.mode.startswith(("F", "I")):
        return np.asarray(ImageOps.exif_transpose(image))
    elif isinstance(image, np.ndarray) and image.size and image.ndim > 1 and image.shape[2:] in ((), (1,)):
        return np.abs(image).reshape(image.shape[:2]) if image.dtype.kind == "c" else image.reshape(image.shape[:2])
    return as_rgb(image, bgr)


def _evident_modality(values: np.ndarray) -> str | None:
    """Only the two forms that the satellites deliver are evident: one channel of floats, and colour."""
    if values.ndim == 2:
        return "sar" if values.dtype.kind == "f" else None
    return "optical" if (values != values[..., :1]).any() else None


def _amplitudes(values: np.ndarray, name: object) -> np.ndarray:
    """From 0 to the chip's own maximum, rounded down. Holes are black."""
    values = cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if values.ndim == 3 else values
    values = np.where(np.abs(values) < 1e30, values, 0).astype(np.float32)  # the largest floats mark holes too
    negative = values[values < 0]
    if negative.size > values.size / 4 and negative.min() < negative.max():  # one value alone marks holes
        raise AlightError(f"Many values of {name} are negative. Are they decibels? The model takes amplitudes.")
    values = values.clip(0)
    return (values / (values.max() or 1) * 255).astype(np.uint8)
