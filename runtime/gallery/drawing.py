"""A query beside its best matches."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ..images import scaled_size

CELL, CAPTION, GAP, COLUMNS = (96, 256), 44, 8, 11


def thumbnail(pixels: np.ndarray) -> bytes:
    factor, file = min(CELL[0] / pixels.shape[1], CELL[1] / pixels.shape[0]), io.BytesIO()
    Image.fromarray(pixels).resize(scaled_size(pixels, factor)).save(file, "JPEG", quality=85)
    return file.getvalue()


def contact_sheet(thumbnails: list[bytes], captions: list[list[str]]) -> np.ndarray:
    across, down = CELL[0] + GAP, CELL[1] + CAPTION + GAP
    size = across * min(len(thumbnails), COLUMNS) + GAP, down * -(-len(thumbnails) // COLUMNS) + GAP
    sheet = Image.new("RGB", size, "white")
    for index, (jpeg, lines) in enumerate(zip(thumbnails, captions, strict=True)):
        cell = Image.new("RGB", (CELL[0], CELL[1] + CAPTION), "white")
        chip = Image.open(io.BytesIO(jpeg))
        cell.paste("black", (0, 0, *CELL))
        cell.paste(chip, ((CELL[0] - chip.width) // 2, (CELL[1] - chip.height) // 2))
        ImageDraw.Draw(cell).text((0, CELL[1] + 2), "\n".join(lines), "black", spacing=3)
        sheet.paste(cell, (GAP + index % COLUMNS * across, GAP + index // COLUMNS * down))
    return np.array(sheet)
