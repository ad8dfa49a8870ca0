"""The two dates of a scene: pictures in memory, or GeoTIFFs that stay on disk."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import TiffImagePlugin

from ...errors import AlightError
from ...images import as_rgb

if TYPE_CHECKING:
    from .rasters import Raster

Scene: TypeAlias = "np.ndarray | Raster"

TIFFS = (".tif", ".tiff")
GEO_TAGS = {33550, 33922, 34264, 34735, 42113}  # pixel scale, tie points, transformation, keys and no-data
SIDECARS = ("{stem}.tfw", "{stem}.TFW", "{name}.aux.xml")
MOST_PIXELS = 2_500_000_000


def open_pair(inputs: Sequence[Any], bgr: bool = False) -> list[Any]:
    if len(inputs) != 2:
        raise AlightError(f"Change detection takes two images, the earlier and the later, not {len(inputs)}.")
    before, after = dates = [_open(item, bgr) for item in inputs]
    names = [f"{item}" if isinstance(item, (str, os.PathLike)) else "an image" for item in inputs]
    if before.shape != after.shape:
        sizes = [f"{name} of {date.shape[1]}×{date.shape[0]}" for name, date in zip(names, dates, strict=True)]
        raise AlightError(f"The two dates must have one size, and these are {sizes[0]} and {sizes[1]}.")
    if before.shape[0] * before.shape[1] > MOST_PIXELS:
        raise AlightError(f"A scene may have {MOST_PIXELS / 1e9:g} gigapixels. Cut {names[0]} into parts.")
    if isinstance(before, np.ndarray) != isinstance(after, np.ndarray):
        placed, bare = names[::-1] if isinstance(before, np.ndarray) else names
        raise AlightError(f"The dates differ in georeferencing: {placed} has it, and {bare} has none.")
    if not isinstance(before, np.ndarray) and not isinstance(after, np.ndarray):
        before.check_same_place(after)
    return dates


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
    if not (isinstance(item, (str, os.PathLike)) and _is_geotiff(Path(item))):
        return as_rgb(item, bgr)
    if not find_spec("rasterio"):
        raise AlightError(f"{item} is a GeoTIFF, which takes rasterio: install Alight's geo extra.")
    from .rasters import Raster

    return Raster(Path(item))


def _is_geotiff(path: Path) -> bool:
    """By its tags alone, since Pillow opens few of the kinds of pixel that GeoTIFFs hold."""
    try:
        with path.open("rb") as file:
            header = file.read(8)
            tags = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8) if header[2:3] == b"+" else header)
            file.seek(tags.next or 0)
            tags.load(file)
    except (OSError, SyntaxError, ValueError):  # reading it as a picture will name the cause
        return False
    beside = (path.with_name(name.format(stem=path.stem, name=path.name)) for name in SIDECARS)
    return bool(GEO_TAGS & tags.keys()) or any(file.is_file() for file in beside)
