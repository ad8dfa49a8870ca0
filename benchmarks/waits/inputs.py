"""Inputs of a given size, made from held-out photos. Each is kept in build/."""

import functools
import itertools
import shutil
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.windows import Window

from ..harness import ROOT, alight

FOLDER = ROOT / "build" / "waits"
images = alight("runtime.images")


def kept(suffix: str = "") -> Callable[[Callable[..., None]], Callable[..., Path]]:
    """The function writes to the path that it gets first. Its caller gives the rest, and gets that path."""

    def decorate(write: Callable[..., None]) -> Callable[..., Path]:
        @functools.wraps(write)
        def made(source: Path, *sizes: int) -> Path:
            name = "-".join([write.__name__, source.parent.name, source.stem, *map(str, sizes)])
            if not (path := FOLDER / f"{name}{suffix}").exists():
                with alight("runtime.files").staged(path) as draft:
                    write(draft, source, *sizes)
            return path

        return made

    return decorate


@kept()
def photos(path: Path, source: Path, count: int, width: int = 0) -> None:
    """As they are, or enlarged to 4:3 at this width."""
    path.mkdir()
    for index, file in zip(range(count), itertools.cycle(images.find_files(source)), strict=False):
        if width:
            images.write_image(path / f"{index}.jpg", cv2.resize(images.as_rgb(file), (width, width * 3 // 4)))
        else:
            shutil.copy(file, path / f"{index}{file.suffix}")


@kept(".mp4")
def video(path: Path, source: Path, count: int) -> None:
    """1080p, panning over one photo after another."""
    with alight("runtime.video").video_writer(path, 25) as append:
        for file in images.find_files(source)[: count // 25]:
            picture = cv2.resize(images.as_rgb(file), (2020, 1080))
            for step in range(25):
                append(picture[:, 4 * step : 4 * step + 1920])


@kept(".jpg")
def tiled(path: Path, source: Path, width: int) -> None:
    images.write_image(path, np.tile(images.as_rgb(source), (8, 12, 1))[: width * 2 // 3, :width])


@kept(".tif")
def scene(path: Path, source: Path, side: int) -> None:
    """A compressed GeoTIFF in strips, with a value for missing data, as GIS programs write by default."""
    tiles = itertools.cycle(images.as_rgb(file).transpose(2, 0, 1) for file in images.find_files(source))
    place = {"crs": "EPSG:32614", "transform": from_origin(620_000, 3_350_000, 0.5, 0.5), "nodata": 0}
    with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", compress="deflate", zlevel=1, **place) as file:
        for top in range(0, side, 1024):
            band = np.concatenate([next(tiles) for _ in range(0, side, 1024)], 2)[:, : side - top, :side]
            file.write(band, window=Window.from_slices((top, top + band.shape[1]), (0, side)))


@kept(".gallery")
def gallery(path: Path, bundle: Path, count: int) -> None:
    """Of random embeddings, which serve for timing only."""
    opened, random = alight("runtime.gallery").Gallery(path, alight("runtime").load(bundle)), np.random.default_rng(0)
    opened.add(np.asarray(random.integers(256, size=(64, 32, 3)), np.uint8))
    with opened.store.transaction(writing=True) as database:
        points = (random.standard_normal(768, np.float32) / np.float32(768**0.5) for _ in range(count))
        made = ([number, ("optical", "sar")[number % 2], point] for number, point in enumerate(points))
        database.executemany("INSERT INTO chips VALUES (NULL, ?, 'random', NULL, ?, ?, NULL)", made)
