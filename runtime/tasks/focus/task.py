"""Fuses a stack: each photo in turn challenges the sharpest seen so far, so the network sees each once."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from ...backends import Arrays, Sessions
from ...checks import check_flag, check_range
from ...errors import AlightError
from ...images import as_pixels, eight_bit, filled, middle, sensor_depth
from ...timing import Stopwatch
from .. import Inputs, Result, Task
from .alignment import aligned
from .blending import blend_in
from .decision import segmented, without_small_regions
from .stacks import find_stacks
from .windows import PATCH, spans, window_count

MOST_PIXELS = 3_000_000_000  # in a stack


@dataclass(eq=False)
class Fusion(Result):
    image: np.ndarray  # grey or colour, and as deep as the photos
    weights: np.ndarray  # (photos, height, width): each one's share, adding up to 1
    greys: list[np.ndarray] = field(kw_only=True, repr=False)  # the photos as the network saw them
    depth: int = field(kw_only=True, repr=False)  # the bits that they fill

    def summary(self) -> Arrays:
        return {"shares": self.weights.mean((1, 2), dtype=np.float64).round(4)}

    def with_red_and_blue_swapped(self) -> "Fusion":
        return replace(self, image=cv2.cvtColor(self.image, cv2.COLOR_RGB2BGR)) if self.image.ndim == 3 else self


class FocusTask(Task[Fusion]):
    takes_several, takes_video = True, False
    saves = (".png", ".tif", ".tiff")
    samples_in = staticmethod(find_stacks)

    def __init__(self, sessions: Sessions, size: list[int], min_region: float = 0.01, align: bool = False) -> None:
        super().__init__(sessions)
        check_range("min_region", min_region, 0, 0.5)
        check_flag("align", align)
        self.size, self.min_region, self.align = size, min_region, align

    def prepare(self, inputs: Sequence[Any], bgr: bool = False) -> Inputs:
        if len(inputs) == 1 and isinstance(inputs[0], (list, tuple)):
            inputs = inputs[0]
        if len(inputs) < 2:
            raise AlightError(f"Fusion takes two or more images of one scene, not {len(inputs)}.")
        photos = [first := as_pixels(inputs[0], bgr)]
        if min(first.shape[:2]) < PATCH:
            raise AlightError(f"Fusion takes images of at least {PATCH}×{PATCH} pixels, not {_described(first)}.")
        if len(inputs) * first.shape[0] * first.shape[1] > MOST_PIXELS:
            raise AlightError(f"A stack may have {MOST_PIXELS / 1e9:g} gigapixels in all. Fuse it in parts.")
        for number, item in enumerate(inputs[1:], 2):
            photos.append(photo := as_pixels(item, bgr))
            if (photo.shape[:2], photo.dtype) != (first.shape[:2], first.dtype):
                raise AlightError(
                    f"The images of a stack have one size and depth, but image 1 is {_described(first)} "
                    f"and image {number} is {_described(photo)}."
                )
        colour = any(photo.ndim == 3 for photo in photos)
        return [cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB) if colour and photo.ndim == 2 else photo for photo in photos]

    def run(self, inputs: Inputs, clock: Stopwatch) -> Fusion:
        depth = max(map(sensor_depth, inputs))
        greys = [grey_of(photo, depth) for photo in inputs]
        if self.align:
            inputs = list(aligned(inputs, greys))
            greys = [grey_of(photo, depth) for photo in inputs]
        fused, weights = inputs[0].copy(), np.empty((len(inputs), *greys[0].shape), np.float32)
        sharpest = self._terms(greys[0], clock)[0]
        for index in range(1, len(inputs)):
            as_first, as_second = self._terms(greys[index], clock)
            logits = sharpest + as_second
            keep = without_small_regions(segmented(logits), greys[0].shape, self.min_region)
            grey = greys[0] if index == 1 else grey_of(fused, depth)
            blend_in(fused, grey, inputs[index], greys[index], keep, weights[index])
            np.copyto(sharpest, as_first, where=logits <= 0)
            clock.lap("postprocess")
        np.subtract(1, weights[-1], out=weights[0])
        for share in weights[-2:0:-1]:  # each had its share of what the later ones left
            share *= weights[0]
            weights[0] -= share
        return Fusion(fused, weights, greys=greys, depth=depth)

    def draw(self, inputs: Inputs, result: Fusion) -> np.ndarray:
        return result.image

    def excerpt(self, inputs: Inputs) -> Inputs:
        return [middle(photo, *self.size) for photo in (inputs[0], inputs[-1])]

    def _terms(self, grey: np.ndarray, clock: Stopwatch) -> np.ndarray:
        """For each window, what this photo adds to the logit of a pair as its first image, and as its second."""
        (height, width), (across, down) = grey.shape, self.size
        terms = np.empty((2, window_count(height), window_count(width)), np.float32)
        for rows, columns in itertools.product(spans(height, down), spans(width, across)):
            pixels, counted, place = zip(rows, columns, strict=True)
            tile = filled(grey[pixels], across, down)[None, :, :, None]
            terms[(slice(None), *place)] = self.infer("sharpness", {"grey": tile}, clock)["terms"][(0, ..., *counted)]
        return terms


def grey_of(photo: np.ndarray, depth: int) -> np.ndarray:
    return eight_bit(photo if photo.ndim == 2 else cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), depth)


def _described(photo: np.ndarray) -> str:
    return f"{photo.shape[1]}×{photo.shape[0]} in {photo.dtype}"
