"""The detection task around a stand-in network, which finds pure red and pure blue rectangles exactly."""

import cv2
import numpy as np
import pytest
import torch
from alight.runtime import AlightError
from alight.runtime.tasks.detection import DetectionTask
from alight.runtime.tasks.detection.boxes import Boxes, suppress
from alight.runtime.tasks.detection.tiles import windows
from torchvision.ops import batched_nms

COLOURS = [(255, 0, 0), (0, 0, 255)]


def rectangles(inputs):
    """Answers from the cell at each rectangle's centre, on every level that reaches its sides. Misses tiny ones."""
    (pixels,) = inputs["image"]
    levels = {step: np.full((len(pixels) // step, pixels.shape[1] // step, 66), -30.0) for step in (8, 16, 32)}
    for kind, colour in enumerate(COLOURS):
        mask = (np.abs(pixels.astype(int) - colour).sum(2) < 128).astype(np.uint8)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
            for step, level in levels.items():
                column, row = (x + width // 2) // step, (y + height // 2) // step
                sides = (np.array([x, y, x + width, y + height]) / step - np.tile([column, row], 2) - 0.5) * (
                    -1,
                    -1,
                    1,
                    1,
                )
                if min(width, height) >= 8 and sides.min() >= 0 and sides.max() < 15:
                    level[row, column, kind] = 2
                    level[row, column, 2:] = np.log((1 - np.abs(sides[:, None] - np.arange(16))).clip(1e-12)).ravel()
    cells = np.concatenate([level.reshape(-1, 66) for level in levels.values()], dtype=np.float32)[None]
    return {"logits": cells[..., :2], "sides": cells[..., 2:]}


def detect(size, boxes, classes=None, network=(320, 320), **settings):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for (x1, y1, x2, y2), kind in zip(boxes, classes or [0] * len(boxes), strict=True):
        image[y1:y2, x1:x2] = COLOURS[kind]
    return DetectionTask({"detector": rectangles}, network, ["red", "blue"], **settings)([image])


def assert_boxes(found, boxes, tolerance):
    np.testing.assert_allclose(sorted(found.boxes.tolist()), sorted(map(list, boxes)), atol=tolerance)


@pytest.mark.parametrize("network", [(320, 320), (640, 384)])
@pytest.mark.parametrize("size", [(320, 320), (1921, 1080), (333, 777), (100, 60)])
def test_boxes_are_in_the_pictures_own_pixels(size, network):
    boxes = (np.array([(0.1, 0.2, 0.4, 0.5), (0.6, 0.55, 1, 1)]) * (size * 2)).astype(int)
    found = detect(size, boxes, [1, 0], network)
    assert_boxes(found, boxes, max(size) / 320 + 0.5)
    assert [found.names[kind] for kind in found.classes[found.boxes[:, 0].argsort()]] == ["blue", "red"]
    np.testing.assert_allclose(found.scores, 1 / (1 + np.exp(-2)), rtol=1e-6)


@pytest.mark.parametrize("tile", [0, 320])
def test_nothing_found_is_a_real_empty_result(tile):
    found = detect((900, 500), [(10, 10, 200, 200)], min_score=0.9, tile=tile)
    assert {name: array.shape for name, array in found.arrays().items()} == {
        "boxes": (0, 4),
        "scores": (0,),
        "classes": (0,),
    }


@pytest.mark.parametrize("seed", range(10))
def test_suppression_matches_torchvision(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 100, (200, 2))
    boxes = np.hstack([corners, corners + random.uniform(5, 60, (200, 2))])
    found = Boxes(boxes, random.random(200, np.float32), random.integers(3, size=200))
    expected = batched_nms(torch.tensor(boxes).float(), *map(torch.tensor, found[1:]), 0.5)
    np.testing.assert_array_equal(suppress(found, 0.5).boxes, boxes[expected])


@pytest.mark.parametrize("seed", range(12))
def test_tiles_find_what_shrinking_loses_and_each_object_once(seed):
    random = np.random.default_rng(seed)
    small = [np.tile(random.integers((x, 0), (x + 500, 800)), 2) + np.array([0, 0, 40, 40]) for x in (0, 600, 1200)]
    large = (2000, random.integers(300), 3300, 1900)
    thin = (random.integers(200), 1200, 1700, 1230)  # longer than a tile, and too thin for the whole frame
    assert_boxes(detect((3840, 2160), [*small, large, thin]), [large], 13)
    assert_boxes(detect((3840, 2160), [*small, large, thin], tile=640), [*small, large, thin], 13)


@pytest.mark.parametrize("size", [(641, 640), (3840, 2160), (100, 5000)])
def test_tiles_cover_the_frame_and_overlap(size):
    found = windows(*size, (640, 640))
    for axis, length in enumerate(size):
        starts, ends = np.unique(found[:, axis]), np.unique(found[:, axis + 2])
        assert (starts[0], ends[-1]) == (0, length)
        assert (ends[:-1] - starts[1:] >= 128).all()


@pytest.mark.parametrize(
    "setting", [{"min_score": 25}, {"min_score": "low"}, {"max_overlap": 0}, {"tile": 8}, {"tile": True}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(AlightError, match=next(iter(setting))):
        detect((64, 64), [], **setting)
