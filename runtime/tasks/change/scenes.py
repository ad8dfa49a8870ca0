"""The two dates of a scene: pictures in memory, or GeoTIFFs that stay on disk."""

import os
import struct
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import TiffImagePlugin

from ...errors import AlightError
from ...images import as_pixels
from .depth import in_eight_bits

if TYPE_CHECKING:
    from .rasters import Raster

Scene: TypeAlias = "np.ndarray | Raster"

TIFFS = (".tif", ".tiff")
GEO_TAGS = {33550, 33922, 34264, 34735, 42113, 50844}  # scale, tie points, transformation, keys, no-data and RPCs
WORLD_FILES = (".tfw", ".pgw", ".jgw", ".wld")
MOST_PIXELS = 2_500_000_000


def open_pair(inputs: Sequence[Any], bgr: bool = False) -> list[Any]:
    if len(inputs) != 2:
        raise AlightError(f"Change detection takes two images, the earlier and the later, not {len(inputs)}.")
    before, after = dates = [_open(item, bgr) for item in inputs]
    names = [f"{item}" if isinstance(item, (str, os.PathLike)) else "an image" for item in inputs]
    if before.shape[:2] != after.shape[:2]:
        sizes = [f"{name} of {date.shape[1]}×{date.shape[0]}" for name, date in zip(names, dates, strict=True)]
        raise AlightError(f"The two dates must have one size, and these are {sizes[0]} and {sizes[1]}.")
    if before.shape[0] * before.shape[1] > MOST_PIXELS:
        raise AlightError(f"A scene may have {MOST_PIXELS / 1e9:g} gigapixels. Cut {names[0]} into parts.")
    if isinstance(before, np.ndarray) != isinstance(after, np.ndarray):
        placed, bare = names[::-1] if isinstance(before, np.ndarray) else names
        raise AlightError(f"The dates differ in georeferencing: {placed} has it, and {bare} has none.")
    if not isinstance(before, np.ndarray) and not isinstance(after, np.ndarray):
        before.check_same_place(after)
    return in_eight_bits(dates)


def read_window(dates: Sequence[Scene], window: tuple[slice, slice]) -> tuple[list[np.ndarray], np.ndarray | None]:
    """Where one date lacks data, both are black, so that the gap's edge looks the same in both."""
    if not any(has_gaps(date) for date in dates):
        return [date[window] for date in dates], None
    pixels, known = zip(*(date.read(window) for date in dates if not isinstance(date, np.ndarray)), strict=True)
    valid = known[0] & known[1]
    return [part if valid.all() else part * valid[..., None] for part in pixels], valid


def has_gaps(date: Scene) -> bool:
    return not isinstance(date, np.ndarray) and date.has_gaps


def _open(item: Any, bgr: bool) -> Scene:
    if hasattr(item, "check_same_place"):  # already open
        return item
    if not (isinstance(item, (str, os.PathLike)) and _is_placed(Path(item))):
        return as_pixels(item, bgr)
    if not find_spec("rasterio"):
        raise AlightError(f"{item} is georeferenced, which takes rasterio: install Alight's geo extra.")
    from .rasters import Raster

    return Raster(Path(item))


def _is_placed(path: Path) -> bool:
    """By a world file, or by its tags alone, since Pillow opens few of the kinds of pixel that GeoTIFFs hold."""
    endings = [case(ending) for ending in WORLD_FILES for case in (str.lower, str.upper)]
    if path.is_file() and any(path.with_suffix(ending).is_file() for ending in endings):
        return True
    try:
        with path.open("rb") as file:
            header = file.read(8)
            if header.startswith(b"MM\0+"):  # a big-endian BigTIFF, which only rasterio reads
                return True
            tags = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8) if header[2:3] == b"+" else header)
            file.seek(tags.next or 0)
            tags.load(file)
    except (OSError, SyntaxError, ValueError, struct.error):  # reading it as a picture will name the cause
        return False
    return bool(GEO_TAGS & tags.keys()) or path.with_name(f"{path.name}.aux.xml").is_file()
