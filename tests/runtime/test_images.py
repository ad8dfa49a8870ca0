"""Pictures as people save and pass them all become the same upright RGB."""

import cv2
import numpy as np
import pytest
from alight.runtime import AlightError
from alight.runtime.images import MAX_SIDE, as_rgb, find_files
from PIL import Image

RGB = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
GREY = RGB[..., 0]

# How a camera stores an upright picture, for each EXIF orientation.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.transpose(1, 0, 2),
    6: np.rot90(RGB),
    7: RGB[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(RGB, -1),
}


@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied_once(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation]).save(tmp_path / "photo.png", exif=exif)
    np.testing.assert_array_equal(as_rgb(tmp_path / "photo.png"), RGB)
    with Image.open(tmp_path / "photo.png") as opened:
        np.testing.assert_array_equal(as_rgb(opened), RGB)
        np.testing.assert_array_equal(opened, STORED[orientation])


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB, RGB),
        (np.dstack([RGB, GREY]), RGB),
        (GREY, np.dstack([GREY] * 3)),
        (GREY.astype(np.uint16) * 257, np.dstack([GREY] * 3)),
        (GREY.astype(np.uint16) * 16, np.dstack([GREY] * 3)),
    ],
    ids=["rgb", "alpha", "grey", "16-bit", "12-bit"],
)
def test_an_array_and_its_file_agree(array, expected, tmp_path):
    Image.fromarray(array).save(tmp_path / "사진 1.JPG", "PNG")
    np.testing.assert_array_equal(as_rgb(str(tmp_path / "사진 1.JPG")), expected)
    np.testing.assert_array_equal(as_rgb(array), expected)


def test_bgr_applies_to_arrays_alone(tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), RGB[..., ::-1])
    for image in (tmp_path / "photo.png", cv2.imread(str(tmp_path / "photo.png")), Image.fromarray(RGB)):
        np.testing.assert_array_equal(as_rgb(image, bgr=True), RGB)


def test_floats_run_from_zero_to_one():
    np.testing.assert_array_equal(as_rgb(RGB / 255), RGB)
    with pytest.raises(AlightError, match="floats from 0 to 1"):
        as_rgb(RGB.astype(np.float32))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (RGB.transpose(2, 0, 1), r"not \(3, 6, 9\)"),
        (RGB[:0], r"not \(0, 9, 3\)"),
        (np.zeros((1, MAX_SIDE + 1), np.uint8), "pixels on a side"),
        (None, "not NoneType"),
        ("nowhere.jpg", "nowhere.jpg: No such file"),
    ],
)
def test_what_is_no_image_is_named(image, message):
    with pytest.raises(AlightError, match=message):
        as_rgb(image)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP"])
def test_a_cut_file_is_an_error_and_never_half_a_picture(kind, tmp_path):
    path = tmp_path / "photo"
    Image.fromarray(RGB).resize((90, 60)).save(path, kind)
    whole = path.read_bytes()
    for length in np.random.default_rng(0).integers(len(whole) * 0.9, size=12):
        path.write_bytes(whole[:length])
        with pytest.raises(AlightError, match="Cannot read the image"):
            as_rgb(path)


def test_folders_are_searched_at_any_depth_without_hidden_files_or_repeats(tmp_path, caplog):
    for name in ("b.JPG", "a/c.webp", "._b.JPG", ".DS_Store", ".thumbnails/d.png", "notes.txt", "e.HEIC"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    Image.fromarray(RGB).save(tmp_path / "c.jpg_large", "JPEG")
    (tmp_path / "a/latest").symlink_to(tmp_path)
    assert find_files(tmp_path) == [tmp_path / "a/c.webp", tmp_path / "b.JPG", tmp_path / "c.jpg_large"]
    assert "1 photos are in a format that Alight does not read" in caplog.text


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("P", "PNG", {}),
        ("P", "GIF", {}),
        ("P", "PNG", {"transparency": 200}),
        ("CMYK", "TIFF", {}),
        ("CMYK", "JPEG", {"quality": 100, "subsampling": 0}),
        ("RGBA", "WEBP", {"lossless": True}),
        ("RGB", "JPEG", {"quality": 100, "subsampling": 0, "progressive": True}),
    ],
)
def test_every_colour_mode_gives_the_same_picture(mode, kind, options, tmp_path):
    image = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / "صورة.Jpeg", kind, **options)
    np.testing.assert_allclose(as_rgb(tmp_path / "صورة.Jpeg"), RGB.astype(int), atol=4 * (kind == "JPEG"))


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_in_other_formats(kind, orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation]).save(
        tmp_path / "a", kind, exif=exif, lossless=True, subsampling=0, **({"quality": 100} if kind == "JPEG" else {})
    )
    np.testing.assert_allclose(as_rgb(tmp_path / "a"), RGB.astype(int), atol=4)


@pytest.mark.parametrize(("width", "height", "limit"), [(20000, 20000, "178 megapixels"), (40000, 2, "on a side")])
@pytest.mark.parametrize("pillows_limit", [Image.MAX_IMAGE_PIXELS, None])
def test_a_huge_image_is_refused_by_its_header_alone(width, height, limit, pillows_limit, tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", pillows_limit)
    (tmp_path / "huge.ppm").write_text(f"P6 {width} {height} 255 ")
    with pytest.raises(AlightError, match=f"huge.ppm.*{limit}"):
        as_rgb(tmp_path / "huge.ppm")
