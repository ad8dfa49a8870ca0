"""The network scores 16×16 windows, one for each cell of 2×2 pixels. Tiles overlap by enough to show no seam."""

from collections.abc import Iterator

PATCH, CELL = 16, 2
WINDOW = PATCH // CELL
MARGIN = 2  # windows at a tile's edge, which see its padding in place of the picture


def window_count(pixels: int) -> int:
    return -(-pixels // CELL) - WINDOW + 1


def spans(length: int, tile: int) -> Iterator[tuple[slice, slice, slice]]:
    """Along one axis, for each tile: its pixels, which of its windows count, and their place among all windows."""
    total, each, done = window_count(length), window_count(tile), 0
    while done < total:
        start = max(min(done - MARGIN, total - each), 0)
        end = total if start + each >= total else start + each - MARGIN
        yield slice(CELL * start, CELL * start + tile), slice(done - start, end - start), slice(done, end)
        done = end
