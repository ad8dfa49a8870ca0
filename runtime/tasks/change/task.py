"""Runs the network over a scene, and draws or saves what changed."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...backends import Sessions
from ...checks import check_range
from ...errors import AlightError
from ...images import filled, size_within, write_image
from ...timing import Stopwatch
from .. import Inputs, Task
from .pairs import find_pairs
from .result import STRIDE, Change
from .scenes import TIFFS, has_gaps, open_pair, read_window
from .tiles import spans

LARGEST_OVERLAY = 4096  # pixels a side
TINT = (255, 40, 40)
SHOWN = ("auto", "overlay", "mask", "probability")


class ChangeTask(Task[Change]):
    takes_several, takes_video = True, False
    saves = (".png", ".jpg", ".jpeg", ".webp", *TIFFS, ".geojson")
    samples_in = staticmethod(find_pairs)

    def __init__(
        self, sessions: Sessions, size: list[int], overlap: int = 64, threshold: float = 0.5, show: str = "auto"
    ) -> None:
        super().__init__(sessions)
        check_range("overlap", overlap, 0, min(size) // 2)
        check_range("threshold", threshold, 0.001, 0.999)
        if show not in SHOWN:
            raise AlightError(f"show is one of {', '.join(SHOWN)}, not {show!r}.")
        self.size, self.overlap, self.threshold, self.show = size, int(overlap), threshold, show

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        return open_pair(inputs, bgr)

    def run(self, inputs: Inputs, clock: Stopwatch) -> Change:
        height, width = inputs[0].shape[:2]
        logits = np.zeros((-(-height // STRIDE), -(-width // STRIDE)), np.float32)
        valid = np.ones((height, width), bool) if any(map(has_gaps, inputs)) else None
        sides = zip(logits.shape, self.size[::-1], strict=True)
        axes = [spans(length, tile // STRIDE, self.overlap // STRIDE) for length, tile in sides]
        for (rows, down), (columns, across) in itertools.product(*axes):
            window = np.s_[STRIDE * rows.start : STRIDE * rows.stop, STRIDE * columns.start : STRIDE * columns.stop]
            (before, after), known = read_window(inputs, window)
            if valid is not None:
                valid[window] = known
            if known is None or known.any():
                tile = {"before": filled(before, *self.size)[None], "after": filled(after, *self.size)[None]}
                found = self.infer("detector", tile, clock)["logits"][0, 0, : len(down), : len(across)]
                logits[rows, columns] += found * down[:, None] * across
                clock.lap("postprocess")
        change = Change.above(self.threshold, logits, valid, (height, width))
        change.pixel_area = getattr(inputs[0], "pixel_area", None)
        return change

    def draw(self, inputs: Sequence[Any], result: Change) -> np.ndarray:
        """The later date, with its changes tinted and outlined."""
        width, height = size = size_within(result.mask, LARGEST_OVERLAY)
        later, mask = inputs[1], cv2.resize(result.mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        on_disk = not isinstance(later, np.ndarray)
        picture = later.overview((width, height)) if on_disk else cv2.resize(later, size, interpolation=cv2.INTER_AREA)
        picture[mask > 0] = picture[mask > 0] // 2 + np.array(TINT, np.uint8) // 2
        picture[mask > cv2.erode(mask, np.ones((3, 3), np.uint8))] = TINT
        return picture

    def save(self, path: Path, inputs: Sequence[Any], result: Change) -> None:
        raster, suffix = None if isinstance(inputs[0], np.ndarray) else inputs[0], path.suffix.lower()
        show = self.show if self.show != "auto" else "mask" if suffix in TIFFS else "overlay"
        if suffix == ".geojson":
            if raster is None:
                raise AlightError("GeoJSON needs a place on the Earth, and these images are not GeoTIFFs.")
            from .outlines import write_regions

            write_regions(path, result.mask, raster)
        elif show == "overlay" and raster and suffix in TIFFS:
            raise AlightError("An overlay has no georeferencing, so save it as a .png or .jpg file.")
        elif show == "overlay":
            write_image(path, self.draw(inputs, result))
        elif raster and suffix in TIFFS:
            raster.write(path, result.mask if show == "mask" else result.probability, result.valid)
        else:
            write_image(path, result.mask * np.uint8(255) if show == "mask" else result.probability)

    def excerpt(self, inputs: Inputs) -> Inputs:
        sides = zip(inputs[0].shape[:2], self.size[::-1], strict=True)
        rows, columns = (slice(max(length - tile, 0) // 2, (length + tile) // 2) for length, tile in sides)
        return [np.array(date) for date in read_window(inputs, (rows, columns))[0]]
