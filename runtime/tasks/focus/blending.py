"""The guided filter and the blend. Far from a border between the photos both change nothing, so only borders pay."""

import itertools

import cv2
import numpy as np

from .windows import CELL

RADIUS, EPSILON = 8, 0.1
HALO = 2 * RADIUS  # the filter takes means of means
BLOCK = 176  # pixels a side that are worked on at once, so that they stay in the cache


def blend_in(
    fused: np.ndarray, grey: np.ndarray, other: np.ndarray, other_grey: np.ndarray, keep: np.ndarray, share: np.ndarray
) -> None:
    """Blend `other` into `fused`, but for the cells to `keep`, and write its `share` of each pixel."""
    height, width = grey.shape
    keep = cv2.resize(keep, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)[:height, :width]
    for top, left in itertools.product(range(0, height, BLOCK), range(0, width, BLOCK)):
        block = np.s_[top : top + BLOCK, left : left + BLOCK]
        above, before = min(top, HALO), min(left, HALO)
        around = np.s_[top - above : top + BLOCK + HALO, left - before : left + BLOCK + HALO]
        kept = cv2.countNonZero(keep[around])
        if kept == keep[around].size:
            share[block] = 0
        elif not kept:
            share[block], fused[block] = 1, other[block]
        else:
            guide = cv2.copyTo(grey[around], keep[around], other_grey[around].copy())
            weight = guided_filter(guide * np.float32(1 / 255), 1 - keep[around].astype(np.float32))
            weight[above : above + BLOCK, before : before + BLOCK].clip(0, 1, out=share[block])
            fused[block] = _mixed(fused[block], other[block], share[block])


def guided_filter(guide: np.ndarray, source: np.ndarray) -> np.ndarray:
    """He, Sun and Tang's. Each mean is over the pixels that lie inside the picture."""

    def total(x: np.ndarray) -> np.ndarray:
        return cv2.boxFilter(x, -1, (2 * RADIUS + 1,) * 2, normalize=False, borderType=cv2.BORDER_CONSTANT)

    each = 1 / total(np.ones_like(guide))
    guide_mean, source_mean = total(guide) * each, total(source) * each
    covariance = total(guide * source) * each - guide_mean * source_mean
    slope = covariance / (total(guide * guide) * each - guide_mean * guide_mean + EPSILON)
    return (total(slope) * guide + total(source_mean - slope * guide_mean)) * each


def _mixed(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    if first.dtype == np.uint8:
        return cv2.blendLinear(first, second, 1 - share, share)
    mixed = first + (second.astype(np.float32) - first) * (share[..., None] if first.ndim == 3 else share)
    return mixed if first.dtype.kind == "f" else np.rint(mixed)
