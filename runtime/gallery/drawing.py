"""A query beside its best matches."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageOps

CELL, CAPTION, GAP, COLUMNS = (96, 256), 44, 8, 11


def thumbnail(pixels: np.ndarray) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail(CELL)
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def contact_sheet(thumbnails: list[bytes], captions: list[list[str]]) -> np.ndarray:
    across, down = CELL[0] + GAP, CELL[1] + CAPTION + GAP
    size = across * min(len(thumbnails), COLUMNS) + GAP, down * -(-len(thumbnails) // COLUMNS) + GAP
    sheet = Image.new("RGB", size, "white")
    for index, (jpeg, lines) in enumerate(zip(thumbnails, captions, strict=True)):
        cell = Image.new("RGB", (CELL[0], CELL[1] + CAPTION), "white")
        cell.paste(ImageOps.pad(Image.open(io.BytesIO(jpeg)), CELL, color="black"))
        ImageDraw.Draw(cell).text((0, CELL[1] + 2), "\n".join(lines), "black", spacing=3)
        sheet.paste(cell, (GAP + index % COLUMNS * across, GAP + index // COLUMNS * down))
    return np.array(sheet)
