"""The change task: tiles, regions, GeoTIFFs and the command."""

import json

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.warp
import skimage.data
from alight.models.change.drawn import drawn_estate
from alight.runtime import AlightError, load
from alight.runtime.images import as_pixels, write_image
from alight.runtime.tasks.change import ChangeTask, depth, scenes
from alight.runtime.tasks.change.outlines import write_regions
from alight.runtime.tasks.change.regions import find_regions
from alight.validation.masks import read_mask
from rasterio.control import GroundControlPoint
from rasterio.transform import from_origin
from scipy import ndimage

from ..commands import alight

BEFORE, AFTER = drawn_estate((421, 333))
PLACE = {"crs": "EPSG:32614", "transform": from_origin(620_000, 3_350_000, 0.5, 0.5)}


@pytest.fixture(scope="module")
def model(change_bundle):
    return load(change_bundle, threads=1)


def geotiff(path, pixels, **changes):
    form = PLACE | {"dtype": pixels.dtype, "count": pixels.shape[2]} | changes
    with rasterio.open(path, "w", "GTiff", *pixels.shape[1::-1], **form) as file:
        file.write(pixels.transpose(2, 0, 1))
    return path


def on(logits, **settings):
    """A task whose network is this function of a tile's two dates."""

    def session(tile):
        return {
            "logits": logits(*(tile[date][0, ::2, ::2, 0].astype(np.float32) for date in ("before", "after")))[
                None, None
            ]
        }

    return ChangeTask({"detector": session}, [192, 256], **settings)


@pytest.mark.parametrize("size", [(1, 1), (31, 500), (256, 192), (257, 193), (901, 610)])
def test_tiles_put_every_pixel_in_its_place(size):
    before, after = np.random.default_rng(0).integers(256, size=(2, *size, 3), dtype=np.uint8)
    found = on(lambda a, b: (b - a) / 50, threshold=0.7)([before, after])
    logits = cv2.resize((after[::2, ::2, 0] - before[::2, ::2, 0].astype(np.float32)) / 50, None, fx=2, fy=2)
    expected = 1 / (1 + np.exp(-logits[: size[0], : size[1]]))
    np.testing.assert_allclose(found.probability, expected, atol=1e-5)
    np.testing.assert_array_equal(
        found.mask[np.abs(expected - 0.7) > 1e-4], expected[np.abs(expected - 0.7) > 1e-4] > 0.7
    )


def test_tiles_that_disagree_fade_into_one_another():
    levels = iter(np.resize([1.0, -1.0], 99))
    found = on(lambda a, b: a + next(levels))(np.zeros((2, 800, 700, 3), np.uint8))
    assert np.ptp(found.logits) > 1.9
    assert max(np.abs(np.diff(found.logits, axis=axis)).max() for axis in (0, 1)) < 0.15


@pytest.mark.parametrize("seed", range(30))
def test_regions_are_those_of_a_labelling(seed):
    random = np.random.default_rng(seed)
    mask = random.random(random.integers(1, 60, 2)) < seed / 29
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    places = enumerate(ndimage.find_objects(labels), 1)
    expected = sorted([(labels == n).sum(), x.start, y.start, x.stop, y.stop] for n, (y, x) in places)
    found = find_regions(mask)
    assert sorted(np.column_stack([found.areas, found.boxes]).tolist()) == expected
    assert (np.diff(found.areas) <= 0).all()


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_identical_images_show_no_change(change_bundle, backend, precision):
    model = load(change_bundle, backend, 1, precision=precision)
    noise = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    for image in (AFTER[:256, :256], skimage.data.astronaut()[::2, ::2], noise, noise * 0):
        assert model(image, image).probability.max() < 0.1


def test_a_geotiff_gives_the_same_as_its_pixels_and_the_outputs_keep_its_place(change_bundle, model, tmp_path):
    files, expected = [geotiff(tmp_path / "a.tif", BEFORE), geotiff(tmp_path / "b.TIF", AFTER)], model(BEFORE, AFTER)
    assert len(expected.regions.areas) >= 3
    for name in ("mask.tif", "regions.geojson", "overlay.png"):
        line = json.loads(
            alight("run", change_bundle, *files, "--threads", 1, "--json", "--save", tmp_path / name).stdout
        )
    assert line["square_metres"] == (expected.regions.areas / 4).tolist()
    np.testing.assert_array_equal(as_pixels(tmp_path / "overlay.png"), model.draw(expected, BEFORE, AFTER))
    with rasterio.open(tmp_path / "mask.tif") as file:
        assert (file.crs, file.transform) == tuple(PLACE.values())
        np.testing.assert_array_equal(file.read(1), expected.mask)
    features = json.loads((tmp_path / "regions.geojson").read_text())["features"]
    assert [feature["properties"]["pixels"] for feature in features] == expected.regions.areas.tolist()
    outlines = [rasterio.warp.transform_geom("EPSG:4326", PLACE["crs"], feature["geometry"]) for feature in features]
    painted = rasterio.features.rasterize(outlines, expected.mask.shape, transform=PLACE["transform"])
    np.testing.assert_array_equal(painted, expected.mask)


@pytest.mark.parametrize("kind", ["value", "alpha", "nan"])
def test_missing_data_is_never_change(tmp_path, kind):
    valid, after = np.ones(AFTER.shape[:2], bool), AFTER.clip(1)
    valid[:, 150:] = valid[40:60] = False
    pixels, form = {
        "value": (after * valid[..., None], {"nodata": 0}),
        "alpha": (np.dstack([after, valid * np.uint8(255)]), {"photometric": "rgb", "alpha": "yes"}),
        "nan": (np.where(valid[..., None], after, np.nan).astype(np.float32), {}),
    }[kind]
    task = on(lambda a, b: a * 0 + 5)
    found = task(
        dates := task.prepare([geotiff(tmp_path / "a.tif", BEFORE), geotiff(tmp_path / "b.tif", pixels, **form)])
    )
    np.testing.assert_array_equal(found.mask, valid)
    np.testing.assert_array_equal(found.probability > 0, valid)
    task.save(tmp_path / "mask.tif", dates, found)
    with rasterio.open(tmp_path / "mask.tif") as file:
        np.testing.assert_array_equal(file.read_masks(1) > 0, valid)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.tif"), [valid, valid])


@pytest.mark.parametrize("placed", [True, False])
def test_deep_dates_are_scaled_alike_in_every_window_whatever_cloud_one_has(tmp_path, placed):
    clear = (np.arange(600) * 4 + np.zeros((3, 40, 1))).transpose(1, 2, 0).astype(np.uint16)
    clouded = clear.copy()
    clouded[10:] = 30_000
    dates = [geotiff(tmp_path / f"{n}.tif", date) if placed else date for n, date in enumerate([clear, clouded])]
    for scene in scenes.open_pair(dates):
        row = np.concatenate([scene[:, :100][0, :, 0], scene[:, 100:][0, :, 0]])
        np.testing.assert_allclose(row, np.linspace(0, depth.BRIGHT / 0.98, 600).clip(0, 255), atol=1)


def test_regions_that_touch_at_a_corner_are_one_multipolygon(tmp_path):
    mask = np.zeros((9, 9), bool)
    mask[:3, :3] = mask[3:8, 3:8] = mask[5, 5] = mask[0, 8] = True
    mask[4:7, 4:7] = np.eye(3) * [0, 1, 0]
    write_regions(tmp_path / "r.geojson", mask, scenes.open_pair([geotiff(tmp_path / "a.tif", BEFORE[:9, :9])] * 2)[0])
    found = [
        (f["properties"]["pixels"], f["geometry"]["type"])
        for f in json.loads((tmp_path / "r.geojson").read_text())["features"]
    ]
    assert found == [(25, "MultiPolygon"), (1, "Polygon"), (1, "Polygon")]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_dates_that_are_placed_by_points_or_world_files_must_agree_too(model, tmp_path):
    for name, east in (("a", 0), ("b", 9000)):
        points = [GroundControlPoint(row, column, east + column, -row) for row, column in ((0, 0), (0, 9), (9, 0))]
        geotiff(tmp_path / f"{name}.tif", BEFORE, transform=None, gcps=points, bigtiff="yes", endianness="big")
        write_image(tmp_path / f"{name}-plain.png", BEFORE)
        (tmp_path / f"{name}-plain.pgw").write_text(f"1\n0\n0\n-1\n{east}\n0\n")
    with pytest.raises(AlightError, match="control points"):
        model(tmp_path / "a.tif", tmp_path / "b.tif")
    with pytest.raises(AlightError, match=r"differs by 9e\+03 pixels"):
        model(tmp_path / "a-plain.png", tmp_path / "b-plain.png")


@pytest.mark.parametrize(
    ("pixels", "changes", "cause"),
    [
        (AFTER[1:], {}, r"a.tif of 421×333 and .*b.tif of 421×332"),
        (AFTER, {"crs": "EPSG:32615"}, "differ in coordinate system"),
        (AFTER, {"transform": from_origin(620_001, 3_350_000, 0.5, 0.5)}, "differs by 2 pixels"),
        (AFTER, {"transform": from_origin(620_000, 3_350_000, 0.6, 0.6)}, "differs by 84.2 pixels"),
        (np.dstack([AFTER, AFTER]), {}, "which of its bands"),
    ],
)
def test_dates_that_do_not_fit_get_the_cause(model, tmp_path, pixels, changes, cause):
    with pytest.raises(AlightError, match=cause):
        model(geotiff(tmp_path / "a.tif", BEFORE), geotiff(tmp_path / "b.tif", pixels, **changes))


def test_other_bad_pairs_get_the_cause(model, tmp_path, monkeypatch):
    file = geotiff(tmp_path / "a.tif", BEFORE)
    (tmp_path / "cut.tif").write_bytes(file.read_bytes()[:50_000])
    cases = {
        "two images": [BEFORE],
        "has none": [file, AFTER],
        "Cannot read the image .*cut": [file, tmp_path / "cut.tif"],
    }
    for cause, dates in cases.items():
        with pytest.raises(AlightError, match=cause):
            model(*dates)
    monkeypatch.setattr(scenes, "find_spec", lambda _: None)
    with pytest.raises(AlightError, match="geo extra"):
        model(file, file)


def test_the_command_pairs_two_folders_by_name(change_bundle, model, tmp_path):
    write_image(tmp_path / "Before/Farm.png", BEFORE)
    write_image(tmp_path / "after/farm.bmp", AFTER)
    options = ["--threads", 1, "--set", "show=mask", "--save", tmp_path / "out"]
    alight("run", change_bundle, tmp_path / "after", tmp_path / "Before", *options)
    np.testing.assert_array_equal(as_pixels(tmp_path / "out/Farm.png"), 255 * model(BEFORE, AFTER).mask)
