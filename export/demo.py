"""The whole job on photos that scikit-image ships: defocus, export, calibrate, validate, benchmark and fuse."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from ..runtime import load
from ..runtime.images import as_rgb, shrunk, write_image
from ..validation import Benchmark, Report, bench
from ..validation.defocus import defocused
from .pipeline import export

# All are in the public domain or under CC0. The first is the one that is shown.
PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "camera", "brick", "grass", "gravel")
PAIRS, BUDGET, SIDE = 3, 0.002, 520


class Demo(NamedTuple):
    bundle: Path
    picture: Path
    report: Report
    benchmark: Benchmark


def demo(output: str | os.PathLike[str] = "demo.alight") -> Demo:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name in PHOTOS:
            for index in range(PAIRS):
                for letter, shot in zip("AB", defocused(shrunk(getattr(data, name)(), SIDE), random), strict=True):
                    write_image(Path(folder, f"{name}-{index}-{letter}.png"), shot)
        path, report = export("focus-lite", output, data=folder, max_drop=BUDGET)
        pair = sorted(Path(folder).glob(f"{PHOTOS[0]}-0-*"))
        benchmark, shots = bench(path, pair, threads=1, runs=50), [as_rgb(file) for file in pair]
    picture = path.resolve().with_name(f"{path.resolve().name}.png")
    panels = zip([*shots, load(path, threads=1)(*shots).image], ("First shot", "Second shot", "Fused"), strict=True)
    write_image(picture, np.hstack([_captioned(*panel) for panel in panels]))
    return Demo(path, picture, report, benchmark)


def _captioned(pixels: np.ndarray, caption: str) -> np.ndarray:
    image, font = Image.fromarray(pixels), ImageFont.load_default(24)
    ImageDraw.Draw(image).text((12, 8), caption, "white", font, stroke_width=2, stroke_fill="black")
    return np.pad(np.array(image), ((0, 0), (2, 2), (0, 0)), constant_values=255)
