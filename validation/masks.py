"""Labels that are pictures: a mask for each sample, under its name, in a folder beside the sample's own."""

import functools
from pathlib import Path

import cv2
import numpy as np

from ..runtime.errors import AlightError
from ..runtime.images import NO_DATA_TAG, as_pixels, find_files, opened

FOLDERS = ("label", "labels", "mask", "masks", "gt", "out")
NO_DATA = 255


def find_masks(files: list[Path]) -> dict[Path, Path]:
    """Where there is a folder of masks, each sample has one."""
    beside, found = functools.cache(_masks_in), {}
    for file in files:
        if masks := beside(file.absolute().parent.parent):
            if file.stem.casefold() not in masks:
                raise AlightError(f"{file} has no mask in {next(iter(masks.values())).parent}.")
            found[file] = masks[file.stem.casefold()]
    return found


def read_mask(path: Path) -> np.ndarray:
    """Of 0 and 1, beside which 255 means no data; or else the upper half of its range, which forgives JPEG."""
    levels = np.maximum.reduce(cv2.split(as_pixels(path)))
    if (levels == 1).any() and not ((levels > 1) & (levels != NO_DATA)).any():
        return levels == 1
    with opened(path) as file:
        if getattr(file, "tag_v2", {}).get(NO_DATA_TAG) == str(NO_DATA):
            levels = levels * (levels != NO_DATA)
    return levels > levels.max() / 2


def _masks_in(parent: Path) -> dict[str, Path]:
    folders = sorted(folder for folder in parent.iterdir() if folder.name.casefold() in FOLDERS and folder.is_dir())
    return {file.stem.casefold(): file for folder in folders[:1] for file in find_files(folder)}
