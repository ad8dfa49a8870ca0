"""The one way in for pictures: files, Pillow images and arrays all become upright RGB."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from .errors import AlightError
from .files import staged, walk
from .progress import log

ImageLike = str | os.PathLike[str] | np.ndarray | Image.Image

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm", ".gif"}
UNREADABLE = {".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf"}
NO_PHOTOS = {".txt", ".json", ".xml", ".csv", ".bak", ".part", ".ovr"}  # labels and copies, which are not looked into
PLANES_TAG, NO_DATA_TAG = 284, 42113  # of a TIFF
QUALITY, END_OF_JPEG = 92, b"\xff\xd9"
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's code for each EXIF orientation
MAX_SIDE = 32766  # the most that OpenCV warps
MAX_PIXELS = 178_000_000  # of a file


def as_rgb(image: ImageLike, bgr: bool = False) -> np.ndarray:
    """In 8 bits. `bgr` tells the channel order of arrays; files and Pillow images know their own."""
    pixels = eight_bit(as_pixels(image, bgr))
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def as_pixels(image: ImageLike, bgr: bool = False) -> np.ndarray:
    """Grey or RGB, and as deep as it is: uint8, uint16, or float32 from 0 to 1."""
    if isinstance(image, np.ndarray):
        return _from_array(image, bgr)
    if isinstance(image, Image.Image):
        try:
            return _from_pillow(image.copy())
        except (OSError, ValueError) as error:  # Pillow decodes only now
            raise AlightError(f"Cannot read the image {getattr(image, 'filename', '')}: {error}.") from error
    if isinstance(image, (str, os.PathLike)):
        with opened(Path(image)) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            _check_size(*file.size)
            if file.format in ("JPEG", "MPO") and file.mode == "RGB":
                return _from_jpeg(Path(image), file)
            return _from_deep_colour(Path(image), file) if _is_deep_colour(file) else _from_pillow(file)
    raise AlightError(f"An image is a path, a NumPy array or a Pillow image, not {type(image).__name__}.")


@contextmanager
def opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Whatever goes wrong with the file in this block is an error that names it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                yield image
    except Image.UnidentifiedImageError as error:
        kinds = " A TIFF may hold whole numbers of 8 or 16 bits, or one channel of float32." * (
            ".tif" in path.name.lower()
        )
        raise AlightError(
            f"Cannot read the image {path}: it is empty, damaged or in no known format.{kinds}"
        ) from error
    except Image.DecompressionBombError as error:
        raise AlightError(f"The image {path} is past the limit of {MAX_PIXELS // 10**6} megapixels.") from error
    except (OSError, ValueError, SyntaxError, EOFError, AlightError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise AlightError(f"Cannot read the image {path}: {cause}.") from error


def write_image(path: Path, image: np.ndarray) -> None:
    """PNG and TIFF keep 16 bits."""
    suffix = path.suffix.lower()
    if Image.registered_extensions().get(suffix) not in Image.SAVE:
        raise AlightError(f"Cannot save a picture as {path}: give it an ending such as .jpg or .png.")
    if image.dtype != np.uint8 and suffix in (".png", ".tif", ".tiff"):
        image = image if image.dtype == np.uint16 else np.rint(image * 65535).astype(np.uint16)
    else:
        image = eight_bit(image)
    with staged(path) as draft:
        if image.dtype == np.uint16 or suffix in (".png", ".jpg", ".jpeg"):  # which OpenCV writes in half the time
            pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
            cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY] * suffix.startswith(".j"))[1].tofile(draft)
        else:
            Image.fromarray(image).save(draft, quality=QUALITY)


def sensor_depth(pixels: np.ndarray) -> int:
    """Sensors fill 10, 12 or 14 of the 16 bits."""
    return max((int(pixels.max()).bit_length() + 1) // 2 * 2, 8) if pixels.dtype == np.uint16 else 8


def eight_bit(pixels: np.ndarray, depth: int | None = None) -> np.ndarray:
    if pixels.dtype == np.uint16:
        return (pixels >> ((depth or sensor_depth(pixels)) - 8)).clip(max=255).astype(np.uint8)
    return pixels if pixels.dtype == np.uint8 else np.rint(pixels * 255).astype(np.uint8)


def middle(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    top, left = max(pixels.shape[0] - height, 0) // 2, max(pixels.shape[1] - width, 0) // 2
    return np.array(pixels[top : top + height, left : left + width])


def filled(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """A whole tile of them, mirrored where they fall short, so that no edge is made up."""
    return cv2.copyMakeBorder(pixels, 0, height - pixels.shape[0], 0, width - pixels.shape[1], cv2.BORDER_REFLECT)


def scaled_size(pixels: np.ndarray, factor: float) -> tuple[int, int]:
    """Width and height, of one pixel at least."""
    return max(round(pixels.shape[1] * factor), 1), max(round(pixels.shape[0] * factor), 1)


def size_within(pixels: np.ndarray, longest: int) -> tuple[int, int]:
    return scaled_size(pixels, min(longest / max(pixels.shape[:2]), 1))


def shrunk(pixels: np.ndarray, longest: int) -> np.ndarray:
    return cv2.resize(pixels, size_within(pixels, longest), interpolation=cv2.INTER_AREA)


def tile_starts(length: int, tile: int, longest_step: float) -> list[int]:
    """Evenly spread along one axis, from edge to edge."""
    spare = max(length - tile, 0)
    return np.linspace(0, spare, math.ceil(spare / longest_step) + 1).round().astype(int).tolist()


def find_files(folder: Path, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The files of these kinds at any depth, in order of name, and photos that have no proper ending."""
    found = walk(folder)
    if suffixes >= SUFFIXES and (unread := [path for path in found if path.suffix.lower() in UNREADABLE]):
        log.warning("%d photos are in a format that Alight does not read, such as %s.", len(unread), min(unread))
    known = suffixes | UNREADABLE | NO_PHOTOS
    misnamed = [path for path in found if suffixes >= SUFFIXES and path.suffix.lower() not in known and _is_photo(path)]
    return sorted([*misnamed, *(path for path in found if path.suffix.lower() in suffixes)])


def _is_photo(path: Path) -> bool:
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        if path.is_file():
            with Image.open(path, formats=["JPEG", "PNG", "WEBP"]):
                return True
    return False


def _from_jpeg(path: Path, file: ImageFile.ImageFile) -> np.ndarray:
    """OpenCV gives Pillow's pixels without two copies of them, but its older releases pass a file that is cut short."""
    content, flags = np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if content[-2:].tobytes() != END_OF_JPEG or (pixels := cv2.imdecode(content, flags)) is None:
        return _from_pillow(file)
    orientation = file.getexif().get(ExifTags.Base.Orientation)
    pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    pixels = cv2.transpose(pixels) if orientation in (5, 6, 7, 8) else pixels
    return cv2.flip(pixels, FLIPS[orientation], dst=pixels) if orientation in FLIPS else pixels


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Pillow would keep only the high bytes."""
    return image.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in image.tile) and image.format != "BMP"


def _from_deep_colour(path: Path, file: ImageFile.ImageFile) -> np.ndarray:
    if getattr(file, "tag_v2", {}).get(PLANES_TAG) == 2:  # OpenCV would take its planes for pixels
        log.warning("%s holds each colour apart, and of such a TIFF only the high 8 bits are read.", path)
        return _from_pillow(file)
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)  # and turns it upright
    if pixels is None:
        raise AlightError("it is damaged")
    return _from_array(pixels, bgr=True)


def _from_pillow(image: Image.Image) -> np.ndarray:
    _check_size(*image.size)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16), bgr=False)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _from_inks(image, profile)
    elif image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode not in ("RGB", "L", "F"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    return _from_array(np.asarray(image), bgr=False)


def _from_inks(image: Image.Image, profile: bytes) -> Image.Image:
    """Only the printer's profile tells which colours they make."""
    from PIL import ImageCms

    try:
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    except ImageCms.PyCMSError as error:
        raise AlightError(f"its CMYK colour profile is damaged ({error})") from error


def _from_array(array: np.ndarray, bgr: bool) -> np.ndarray:
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or not array.size:
        raise AlightError(f"An image array has the shape (height, width, 1, 3 or 4 channels), not {array.shape}.")
    _check_size(*array.shape[:2])
    floats = array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1
    if not floats and array.dtype not in (np.uint8, np.uint16):
        found = f"{array.dtype} from {array.min()} to {array.max()}"
        raise AlightError(f"Pixels are uint8, uint16 or floats from 0 to 1; these are {found}.")
    array = np.ascontiguousarray(array, np.float32 if floats else None)
    if array.shape[2:] == (4,):
        return cv2.cvtColor(array, cv2.COLOR_BGRA2RGB if bgr else cv2.COLOR_RGBA2RGB)
    if array.shape[2:] == (3,):
        return cv2.cvtColor(array, cv2.COLOR_BGR2RGB) if bgr else array
    return array.reshape(array.shape[:2])


def _check_size(*sides: int) -> None:
    if max(sides) > MAX_SIDE:
        raise AlightError(f"An image may be {MAX_SIDE} pixels on a side, and this one has {max(sides)}.")
