"""Labels that are pictures: a mask for each sample, under its name."""

import functools
import re
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from ..runtime.errors import AlightError
from ..runtime.images import NO_DATA_TAG, SUFFIXES, as_pixels, opened
from ..runtime.progress import log

FOLDERS = ("label", "labels", "mask", "masks", "gt", "out", "annotations", "segmentationclass")
ENDING = re.compile(r"[-_.](mask|label|gt)$")
NO_DATA = 255


def is_mask(file: Path) -> bool:
    folders = {file.parent.name.casefold(), file.parent.parent.name.casefold()} - {"out"}
    return bool(ENDING.search(file.stem.casefold()) or folders.intersection([*FOLDERS, "segmentationobject"]))


def find_masks(files: list[Path], required: bool = True) -> dict[Path, Path]:
    """In a folder beside the sample's own, as in `masks/` or `masks/train/`, or beside it as `NAME_mask.png`."""
    beside, found, missing = functools.cache(_masks_for), {}, []
    for file in files:
        masks = beside(file.absolute().parent)
        if mask := masks.get(file.stem.casefold()):
            found[file] = mask
        elif masks:
            missing.append(f"{file} has no mask in {next(iter(masks.values())).parent}.")
    if missing and (required or not found):
        raise AlightError(missing[0])
    if missing:
        log.warning("%d pictures have no mask, and so no label. %s", len(missing), missing[0])
    return found


def read_mask(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are set, and which have a label.

    Beside 0 and 1, 255 means no data. Otherwise the upper half of the range is set, which forgives JPEG.
    """
    levels = np.maximum.reduce(cv2.split(as_pixels(path)))
    if (levels == 1).any() and not ((levels > 1) & (levels != NO_DATA)).any():
        return levels == 1, levels != NO_DATA
    with opened(path) as file:
        marks_gaps = getattr(file, "tag_v2", {}).get(NO_DATA_TAG) == str(NO_DATA)
    known = levels != NO_DATA if marks_gaps else np.ones(levels.shape, bool)
    return levels * known > (levels * known).max() / 2, known


def read_classes(path: Path, count: int) -> np.ndarray:
    """Each pixel's class, or 255 for none. A palette's indices are the classes, whatever their colours."""
    with opened(path) as file:
        levels = np.asarray(ImageOps.exif_transpose(file)) if file.mode == "P" else None
    if count == 2 and (levels is None or ((levels > 1) & (levels != NO_DATA)).any()):
        chosen, known = read_mask(path)
        return np.where(known, chosen, NO_DATA).astype(np.uint8)
    levels = np.atleast_3d(as_pixels(path) if levels is None else levels)
    if (levels != levels[..., :1]).any() or ((levels >= count) & (levels != NO_DATA)).any():
        raise AlightError(f"The mask {path} must hold the classes' numbers, 0 to {count - 1}, and 255 for no label.")
    return levels[..., 0].astype(np.uint8)


def _masks_for(folder: Path) -> dict[str, Path]:
    places = [*_mask_folders(folder.parent), *(place / folder.name for place in _mask_folders(folder.parent.parent))]
    for place in [*(place for place in places if place.is_dir() and place != folder), folder]:
        files = sorted(file for file in place.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != ".")
        stems = {file.stem.casefold(): file for file in files}
        masks = {ENDING.sub("", stem): file for stem, file in stems.items() if ENDING.search(stem)}
        if masks := masks if place == folder else stems | masks:
            return masks
    return {}


def _mask_folders(parent: Path) -> list[Path]:
    try:
        return sorted(folder for folder in parent.iterdir() if folder.name.casefold() in FOLDERS and folder.is_dir())
    except PermissionError:  # above the data
        return []
