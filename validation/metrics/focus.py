"""Q_AB/F, after Xydeas and Petrović: how much of the photos' edges the fused picture keeps. It needs no label."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ...runtime.images import as_pixels, middle
from ...runtime.progress import log
from ...runtime.tasks.focus.stacks import lettered_stacks
from ...runtime.tasks.focus.task import Fusion, grey_of
from ..defocus import defocused
from . import Metric

LARGEST = 1024  # pixels a side; of a larger photo, the middle is judged
TINY = np.float32(1e-5)


class FocusMetric(Metric):
    description = "Q_AB/F, the share of the sources' edges that the fused picture keeps"
    fewest, samples, for_ranges = 2, 32, 32

    def samples_in(self, files: list[Path]) -> list[tuple[Path, ...]]:
        stacks, others = lettered_stacks(files)
        with_stacks = {stack[0].parent for stack in stacks}  # what else lies there is their truth, mask or result
        photos = [(file,) for file in others if file.parent not in with_stacks]
        log.info("%d stacks, and %d single photos to defocus, of %d images.", len(stacks), len(photos), len(files))
        return sorted(stacks + photos)

    def shown(self, paths: tuple[Path, ...]) -> Sequence[np.ndarray]:
        photos = [as_pixels(path) for path in paths]
        if len({photo.shape[:2] for photo in photos}) == 1:  # the task refuses any others
            photos = [middle(photo, LARGEST, LARGEST) for photo in photos]
        return photos if paths[1:] else defocused(photos[0], np.random.default_rng(zlib.crc32(photos[0].data)))

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, str]:
        return dict.fromkeys(files, "its own sources")

    def record(self, result: Fusion, reference: Fusion, label: str | None) -> float:
        return edge_preservation(reference.greys, grey_of(result.image, result.depth))

    def score(self, records: Sequence[float]) -> float:
        return float(np.mean(records))

    def figures(self, labelled: Sequence[float]) -> dict[str, float]:
        return {"Q_AB/F": self.score(labelled)}


def edge_preservation(sources: Sequence[np.ndarray], fused: np.ndarray) -> float:
    """Of 8-bit grey pictures."""
    fused_strength, fused_angle = _edges(fused)
    kept = total = 0.0
    for strength, angle in map(_edges, sources):
        strong = np.minimum(strength, fused_strength) / np.maximum(strength, fused_strength)
        parallel = 1 - np.abs(angle - fused_angle) * np.float32(2 / np.pi)
        quality = 0.9994 / (1 + np.exp(-15 * (strong - 0.5))) * 0.9879 / (1 + np.exp(-22 * (parallel - 0.8)))
        kept, total = kept + (quality * strength).sum(dtype=float), total + strength.sum(dtype=float)
    return float(kept / total)


def _edges(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = (cv2.Sobel(grey, cv2.CV_32F, *order, borderType=cv2.BORDER_CONSTANT) for order in ((1, 0), (0, 1)))
    return np.maximum(cv2.magnitude(x, y), TINY), np.arctan(-y / np.where(x == 0, TINY, x))


METRIC = FocusMetric
