"""The one way in for pictures: files, Pillow images and arrays all become upright 8-bit RGB."""

import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from .errors import AlightError
from .files import staged
from .progress import log

ImageLike = str | os.PathLike[str] | np.ndarray | Image.Image

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm", ".gif"}
UNREADABLE = {".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf"}
MAX_SIDE = 32766  # the most that OpenCV warps; Pillow refuses more than 178 megapixels


def as_rgb(image: ImageLike, bgr: bool = False) -> np.ndarray:
    """`bgr` tells the channel order of arrays; files and Pillow images know their own."""
    if isinstance(image, np.ndarray):
        return _from_array(image, bgr)
    if isinstance(image, Image.Image):
        return _from_pillow(image.copy())
    if isinstance(image, (str, os.PathLike)):
        return read_image(Path(image))
    raise AlightError(f"An image is a path, a NumPy array or a Pillow image, not {type(image).__name__}.")


def read_image(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                return _from_pillow(image)
    except Image.UnidentifiedImageError as error:
        raise AlightError(f"Cannot read the image {path}: it is empty, damaged or in no known format.") from error
    except (OSError, ValueError, SyntaxError, AlightError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise AlightError(f"Cannot read the image {path}: {cause}.") from error


def write_image(path: Path, image: np.ndarray) -> None:
    if Image.registered_extensions().get(path.suffix.lower()) not in Image.SAVE:
        raise AlightError(f"Cannot save a picture as {path}: give it an ending such as .jpg or .png.")
    with staged(path) as draft:
        Image.fromarray(image).save(draft, quality=92, compress_level=1)


def find_files(folder: Path, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The files of these kinds at any depth, in order of name. Hidden files and folders are not data."""
    found, visited = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # a link back to a folder that has been read
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    if suffixes >= SUFFIXES and (unread := [path for path in found if path.suffix.lower() in UNREADABLE]):
        log.warning("%d photos are in a format that Alight does not read, such as %s.", len(unread), min(unread))
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def _from_pillow(image: Image.Image) -> np.ndarray:
    _check_size(*image.size)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16), bgr=False)
    if image.mode not in ("RGB", "F"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    return _from_array(np.asarray(image), bgr=False)


def _from_array(array: np.ndarray, bgr: bool) -> np.ndarray:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size:
        raise AlightError(f"An image array has the shape (height, width, 1, 3 or 4 channels), not {array.shape}.")
    _check_size(*array.shape[:2])
    array = np.ascontiguousarray(_eight_bit(array))
    conversion = {
        1: cv2.COLOR_GRAY2RGB,
        3: cv2.COLOR_BGR2RGB if bgr else None,
        4: cv2.COLOR_BGRA2RGB if bgr else cv2.COLOR_RGBA2RGB,
    }[array.shape[2]]
    return array if conversion is None else cv2.cvtColor(array, conversion)


def _eight_bit(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype == np.uint16:
        depth = max((int(array.max()).bit_length() + 1) // 2 * 2, 8)  # sensors fill 10, 12 or 14 of the 16 bits
        return (array >> (depth - 8)).astype(np.uint8)
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        return np.rint(array * 255).astype(np.uint8)
    raise AlightError(
        f"Pixels are uint8, uint16 or floats from 0 to 1; these are {array.dtype} from {array.min()} to {array.max()}."
    )


def _check_size(*sides: int) -> None:
    if max(sides) > MAX_SIDE:
        raise AlightError(f"An image may be {MAX_SIDE} pixels on a side, and this one has {max(sides)}.")
