"""Labels that are pictures: a mask for each sample, under its name."""

import functools
import re
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from ..runtime.errors import AlightError
from ..runtime.images import NO_DATA_TAG, SUFFIXES, as_pixels, opened
from ..runtime.progress import log

FOLDERS = ("label", "labels", "mask", "masks", "gt", "annotations", "segmentationclass")
ENDING = re.compile(r"[-_.](mask|label|gt)$")
NO_DATA = 255
FAINT = 32  # levels below this are classes' numbers, unless brighter ones show them to be JPEG's noise
CONSULTED = 64  # masks of a folder, to tell how its masks are written


def find_masks(files: list[Path], folders: tuple[str, ...] = FOLDERS) -> tuple[dict[Path, Path], list[str]]:
    """In a folder beside the sample's own, or beside it as `NAME_mask.png`. Also, a line on each that lacks one."""
    beside, found, missing = functools.cache(_masks_for), {}, []
    for file in files:
        masks = beside(file.absolute().parent, folders)
        if mask := masks.get(file.stem.casefold()):
            found[file] = mask
        elif masks:
            missing.append(f"{file} has no mask in {next(iter(masks.values())).parent}.")
    return found, missing


def without_masks(files: list[Path]) -> list[Path]:
    """Less the masks of others, and whatever else lies in a folder of masks."""
    found, _ = find_masks(files)
    masks = set(found.values())
    folders = {mask.parent for file, mask in found.items() if mask.parent != file.absolute().parent}
    folders |= {folder.with_name("SegmentationObject") for folder in folders}  # Pascal VOC's other masks
    others = [file for file in files if file.absolute() not in masks]
    if stray := [file for file in others if file.absolute().parent in folders]:
        log.warning("%d masks belong to no picture, and are left out, such as %s.", len(stray), stray[0])
    return [file for file in others if file.absolute().parent not in folders]


def read_mask(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are set, and which have a label.

    Where masks are of 0 and 1, 255 means no data. Otherwise the upper half of the range is set, which forgives JPEG.
    """
    levels = _levels(path, in_colour=True)
    with opened(path) as file:
        marks_gaps = getattr(file, "tag_v2", {}).get(NO_DATA_TAG) == str(NO_DATA) or _holds_numbers(levels)
    if not marks_gaps and levels.any() and not _between(levels, 1).any():
        marks_gaps = _set_holds_numbers(path.parent, path.parent.stat().st_mtime_ns)
    known = levels != NO_DATA if marks_gaps else np.ones(levels.shape, bool)
    return levels * known > (levels * known).max() / 2, known


def read_classes(path: Path, count: int) -> np.ndarray:
    """Each pixel's class, or 255 for none. A palette's indices are the classes, whatever their colours."""
    levels = _levels(path, in_colour=count == 2)
    if count == 2 and not _holds_numbers(levels):
        chosen, known = read_mask(path)
        return np.where(known, chosen, NO_DATA).astype(np.uint8)
    if _between(levels, count).any():
        raise AlightError(f"The mask {path} must hold the classes' numbers, 0 to {count - 1}, and 255 for no label.")
    return levels.astype(np.uint8)


def _levels(path: Path, in_colour: bool) -> np.ndarray:
    """Of colours, the brightest channel if `in_colour`, and else a level that is no class."""
    with opened(path) as file:
        indices = np.asarray(ImageOps.exif_transpose(file)) if file.mode == "P" else None
        from_black = indices is not None and (file.getpalette() or [])[:3] == [0, 0, 0]
    if indices is not None and (not in_colour or (from_black and _holds_numbers(indices))):
        return indices
    planes = cv2.split(as_pixels(path))
    brightest = np.maximum.reduce(planes)
    return brightest if in_colour else np.where(brightest == np.minimum.reduce(planes), brightest, np.int32(-1))


def _between(levels: np.ndarray, least: int) -> np.ndarray:
    return ((levels >= least) & (levels != NO_DATA)) | (levels < 0)


def _holds_numbers(levels: np.ndarray) -> bool:
    return levels.dtype.kind != "f" and bool(_between(levels, 1).any()) and not _between(levels, FAINT).any()


@functools.lru_cache(16)
def _set_holds_numbers(folder: Path, _changed: int) -> bool:
    """A mask of 0 and 255 alone may be of either kind."""
    files = _pictures_in(folder)
    return any(_holds_numbers(_levels(file, in_colour=True)) for file in files[:: len(files) // CONSULTED + 1])


def _masks_for(folder: Path, names: tuple[str, ...]) -> dict[str, Path]:
    """As in masks/, masks/train/ for images/train/, or train_masks/ for train/."""
    places = _named(folder.parent, [*names, *(f"{folder.name.casefold()}_{name}" for name in names)])
    places += [place / folder.name for place in _named(folder.parent.parent, names)]
    for place in [*(place for place in places if place.is_dir() and place != folder), folder]:
        stems = {file.stem.casefold(): file for file in _pictures_in(place)}
        masks = {ENDING.sub("", stem): file for stem, file in stems.items() if ENDING.search(stem)}
        if masks := {stem: masks[stem] for stem in masks.keys() & stems} if place == folder else masks | stems:
            return masks
    return {}


def _pictures_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in SUFFIXES)


def _named(parent: Path, names: Collection[str]) -> list[Path]:
    return sorted(folder for folder in parent.glob("*") if folder.name.casefold() in names and folder.is_dir())
