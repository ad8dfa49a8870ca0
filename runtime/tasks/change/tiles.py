"""Overlapping tiles, each fading into the next."""

import numpy as np

from ...images import tile_starts


def spans(length: int, tile: int, overlap: int) -> list[tuple[slice, np.ndarray]]:
    """Along one axis: where each tile lies, and its share of each cell there. The shares of a cell add up to 1."""
    places = [slice(start, min(start + tile, length)) for start in tile_starts(length, tile, tile - overlap)]
    from_edge = np.minimum(np.arange(tile), np.arange(tile)[::-1]) + 0.5
    trust, total = np.square(from_edge[: min(tile, length)]), np.zeros(length)
    for place in places:
        total[place] += trust
    return [(place, (trust / total[place]).astype(np.float32)) for place in places]
