"""GeoTIFFs, through rasterio: read window by window, and written with their place on the Earth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from ...errors import AlightError
from ...files import staged
from .depth import GLANCE, whitened

CACHE = 64 << 20  # bytes of decoded blocks; GDAL would take a twentieth of the machine's memory
DRIFT = 0.01  # pixels by which the corners of two dates may differ
NO_DATA = 255  # in a saved mask, beside 0 and 1
ROWS = 512  # that are written at a time
DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}  # named, since other formats can point GDAL elsewhere
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Raster:
    """One date's red, green and blue, which is sliced as an array is."""

    def __init__(self, path: Path) -> None:
        self.path, self.white = path, 255.0
        with self._reading():
            self.file: Any = rasterio.open(path.absolute(), driver=DRIVERS.get(path.suffix.lower(), "GTiff"))
        kinds, self.dtype = self.file.colorinterp, self.file.dtypes[0]
        if self.dtype.startswith("complex"):
            raise AlightError(f"{path} holds complex numbers, and not a picture.")
        bands = [index for index, kind in enumerate(kinds, 1) if kind != ColorInterp.alpha]
        if ColorInterp.palette in kinds or not (set(RGB) <= set(kinds) or len(bands) in (1, 3)):
            raise AlightError(f"{path} does not say which of its bands are red, green and blue. Save those three.")
        self.bands = [kinds.index(kind) + 1 for kind in RGB] if set(RGB) <= set(kinds) else (bands * 3)[:3]
        self.shape = (self.file.height, self.file.width, 3)
        masked = any(MaskFlags.all_valid not in self.file.mask_flag_enums[band - 1] for band in self.bands)
        self.has_gaps = masked or self.dtype.startswith("float")

    def __getitem__(self, part: tuple[slice, slice]) -> np.ndarray:
        return self.read(part)[0]

    def read(self, part: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray]:
        """8-bit pixels, and which of them hold data."""
        rows, columns = (item.indices(length)[:2] for item, length in zip(part, self.shape, strict=False))
        return self._eight_bit(*self._bands(window=Window.from_slices(rows, columns)))

    @cached_property
    def glance(self) -> np.ndarray:
        """Some of its values as they are stored, from all over."""
        bands, valid = self._bands(out_shape=(3, *(min(side, GLANCE) for side in self.shape[:2])))
        return bands[:, valid]

    def overview(self, size: tuple[int, int]) -> np.ndarray:
        return self._eight_bit(*self._bands(out_shape=(3, *size[::-1])))[0]

    def check_same_place(self, other: "Raster") -> None:
        if self.file.crs != other.file.crs:
            systems = f"{self.file.crs or 'none'} and {other.file.crs or 'none'}"
            raise AlightError(f"{self.path} and {other.path} differ in coordinate system: {systems}. Reproject one.")
        if self._ties() != other._ties():
            raise AlightError(
                f"{self.path} and {other.path} differ in their control points or RPCs. Warp both to one grid."
            )
        corners = np.array([(0, 0, 1), (self.shape[1], 0, 1), (0, self.shape[0], 1)]).T
        drift = np.abs(np.linalg.solve(self.placing, other.placing @ corners) - corners).max()
        if drift > DRIFT:
            raise AlightError(
                f"The georeferencing of {self.path} and {other.path} differs by {drift:.3g} pixels. "
                "Resample one to the other's grid."
            )

    @property
    def pixel_area(self) -> float | None:
        """In square metres of the map's projection. Pixels of a map in degrees have no one area."""
        crs = self.file.crs
        return (
            abs(self.file.transform.determinant) * crs.linear_units_factor[1] ** 2 if crs and crs.is_projected else None
        )

    def write(self, path: Path, values: np.ndarray, valid: np.ndarray | None) -> None:
        """A mask or a map of probabilities."""
        dtype, no_data = (np.uint8, NO_DATA) if values.dtype == bool else (np.float32, np.nan)
        points, system = self.file.gcps
        place = {"gcps": points, "crs": system} if points else {"crs": self.file.crs, "transform": self.file.transform}
        place |= {"rpcs": self.file.rpcs} if self.file.rpcs else {}
        form = {"dtype": dtype, "nodata": no_data, "tiled": True, "compress": "deflate", "bigtiff": "if_safer"}
        form |= {"height": values.shape[0], "width": values.shape[1], "count": 1}
        with staged(path) as draft, modest(), rasterio.open(draft, "w", "GTiff", **place, **form) as file:
            for top in range(0, len(values), ROWS):
                band = values[top : top + ROWS].astype(dtype)
                if valid is not None:
                    band[~valid[top : top + ROWS]] = no_data
                file.write(band, 1, window=Window.from_slices((top, top + len(band)), (0, values.shape[1])))

    def _ties(self) -> tuple[Any, ...]:
        points, system = self.file.gcps
        return [(p.row, p.col, p.x, p.y) for p in points], system, self.file.rpcs and self.file.rpcs.to_dict()

    @property
    def placing(self) -> np.ndarray:
        """From a pixel's corner to the map."""
        return np.reshape(self.file.transform, (3, 3))

    def _bands(self, **part: Any) -> tuple[np.ndarray, np.ndarray]:
        with self._reading():
            bands = self.file.read(self.bands, **part)
            valid = self.file.read_masks(self.bands, **part).any(0) if self.has_gaps else np.ones(bands.shape[1:], bool)
        return bands, valid & np.isfinite(bands).all(0) if bands.dtype.kind == "f" else valid

    def _eight_bit(self, bands: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.dstack(tuple(whitened(np.where(valid, bands, 0) if self.has_gaps else bands, self.white))), valid

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with modest():
                yield
        except (RasterioError, UnicodeError) as error:
            raise AlightError(f"Cannot read the image {self.path}: {error.__cause__ or error}") from error


@contextmanager
def modest() -> Iterator[None]:
    with rasterio.Env(GDAL_CACHEMAX=CACHE), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield
