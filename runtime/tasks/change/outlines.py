"""Changed regions as GeoJSON: along the pixels' edges, in longitude and latitude, as RFC 7946 has it."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import rasterio.features
import rasterio.warp

from ...errors import AlightError
from ...files import write_file
from .rasters import Raster, modest

Polygon = list[np.ndarray]  # its outer ring and its holes, as pixel corners


def write_regions(path: Path, mask: np.ndarray, raster: Raster) -> None:
    if not raster.file.crs:
        raise AlightError(f"GeoJSON needs a grid in a coordinate system, and {raster.path} has none.")
    with modest():
        shapes = rasterio.features.shapes(mask.view(np.uint8), mask, connectivity=4)
        polygons = [[np.array(ring) for ring in shape["coordinates"]] for shape, _ in shapes]
        features = [_feature(parts, raster) for parts in _touching(polygons)]
    features.sort(key=lambda feature: -feature["properties"]["pixels"])
    write_file(path, json.dumps({"type": "FeatureCollection", "features": features}).encode())


def _touching(polygons: list[Polygon]) -> list[list[Polygon]]:
    """Those that share a corner are one region. As one polygon they would have a ring that touches itself."""
    leaders, first_at, regions = list(range(len(polygons))), {}, defaultdict(list)

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, polygon in enumerate(polygons):
        for corner in np.concatenate(polygon).tolist():
            leaders[leader(first_at.setdefault(complex(*corner), index))] = leader(index)
    for index, polygon in enumerate(polygons):
        regions[leader(index)].append(polygon)
    return list(regions.values())


def _feature(parts: list[Polygon], raster: Raster) -> dict[str, Any]:
    pixels = round(sum(abs(_area(outer)) - sum(abs(_area(hole)) for hole in holes) for outer, *holes in parts))
    placed = [[_placed(ring, raster, anticlockwise=not index) for index, ring in enumerate(part)] for part in parts]
    outline = (
        {"type": "MultiPolygon", "coordinates": placed} if parts[1:] else {"type": "Polygon", "coordinates": placed[0]}
    )
    about = {"pixels": pixels} | ({"square_metres": pixels * raster.pixel_area} if raster.pixel_area else {})
    return {"type": "Feature", "properties": about, "geometry": outline}


def _placed(ring: np.ndarray, raster: Raster, anticlockwise: bool) -> list[list[float]]:
    on_map = raster.placing[:2, :2] @ ring.T + raster.placing[:2, 2:]
    try:
        degrees = np.transpose(rasterio.warp.transform(raster.file.crs, "EPSG:4326", *on_map)).round(8)
    except Exception as error:  # GDAL's own classes of error are private
        raise AlightError(f"Cannot find where on the Earth {raster.path} lies: {error}") from error
    return (degrees if (_area(degrees) > 0) == anticlockwise else degrees[::-1]).tolist()


def _area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
