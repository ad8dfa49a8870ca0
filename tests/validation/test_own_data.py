"""Classes by folder, masks and splits, as data sets arrive; and their metrics against values worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from alight.runtime import AlightError
from alight.validation.data import read_data
from alight.validation.masks import read_classes
from alight.validation.metrics import metric_for
from PIL import Image

from .. import own

MASK = np.array([[0, 1, 1], [2, 2, 255]], np.uint8)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def labels(folder, classes):
    return {item.name: item.label for item in read_data(folder, metric_for("classification", {"classes": classes}))}


@pytest.mark.parametrize(
    ("folders", "classes", "expected"),
    [
        (["train/Sea_Lion", "valid/cat"], ["dog", "sea lion", "cat"], [1, 2]),
        (["b", "a", "c"], ["0", "1", "2"], [1, 0, 2]),
        (["n02", "n01"], ["tench", "goldfish"], [1, 0]),
        (["set/seg_train/cat", "set/seg_test/dog"], ["dog", "cat"], [1, 0]),
        (["Training/b", "Testing/a"], ["0", "1"], [1, 0]),
        (["train/valid", "train/invalid", "test/valid"], ["invalid", "valid"], [1, 0, 1]),
        (["281", "7"], [str(index) for index in range(1000)], [281, 7]),
        (["holiday", "."], ["cat", "dog", "fox"], [None, None]),
    ],
)
def test_folders_name_the_classes(folders, classes, expected, tmp_path):
    names = [f"{folder}/x.jpg".removeprefix("./") for folder in folders]
    touch(tmp_path, *names, ".DS_Store", "__MACOSX/cat/._x.jpg")
    assert labels(tmp_path, classes) == dict(zip(names, expected, strict=True))


def test_a_class_that_ends_like_a_split_is_a_class(tmp_path):
    touch(tmp_path, "bullet_train/x.jpg", "car/x.jpg", "crash_test/x.jpg")
    found = read_data(tmp_path, metric_for("classification", {"classes": ["0", "1", "2"]}))
    assert [(item.label, item.split) for item in found] == [(0, "train"), (1, "train"), (2, "train")]


def test_a_misspelt_class_is_an_error(tmp_path):
    with pytest.raises(AlightError, match="'dgo'"):
        labels(touch(tmp_path, "cat/x.jpg", "dgo/x.jpg"), ["dog", "cat"])


def test_without_labels_a_near_tie_costs_little_and_a_clear_miss_all():
    metric, second = metric_for("classification"), SimpleNamespace(classes=[1])

    def score(*probabilities):
        return metric.score([metric.record(second, SimpleNamespace(probabilities=np.array(probabilities)), None)])

    assert score(0.46, 0.44, 0.05, 0.05) == pytest.approx(0.19 / 0.21)
    assert score(0.97, 0.01, 0.01, 0.01) == score(0.26, 0.25, 0.25, 0.24) == 0


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "masks/A.PNG"),
        ("images/val/a.jpg", "annotations/val/a.png"),
        ("valid/a.jpg", "valid/a_mask.png"),
        ("train/a.jpg", "train_masks/a_mask.gif"),
        ("images/face_mask.jpg", "masks/face_mask.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
    ],
)
def test_masks_are_found_and_are_no_samples(image, mask, tmp_path):
    (example,) = read_data(touch(tmp_path, image, mask), metric_for("segmentation"))
    assert (example.name, example.label) == (image, tmp_path / mask)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "I;16"])
def test_a_mask_in_any_mode(mode, tmp_path):
    image = Image.fromarray(MASK).convert(mode)
    if mode == "P":
        image.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
    image.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_classes(tmp_path / "mask.png", 3), MASK)


@pytest.mark.parametrize("pixels", [MASK % 2, MASK % 2 * 255, (MASK % 2).astype(bool)])
def test_two_classes_as_ones_or_as_white(pixels, tmp_path):
    np.testing.assert_array_equal(read_classes(own.save(tmp_path / "mask.png", pixels), 2), MASK % 2)


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_white_is_the_second_class_unless_the_sets_masks_hold_ones(mode, tmp_path):
    for folder, other in (("white", MASK % 2 * 255), ("ones", MASK % 2)):
        own.save(tmp_path / folder / "other.png", other)
        Image.fromarray(np.array([[0, 255]], np.uint8)).convert(mode).save(tmp_path / folder / "mask.png")
    assert read_classes(tmp_path / "white/mask.png", 2).tolist() == [[0, 1]]
    assert read_classes(tmp_path / "ones/mask.png", 2).tolist() == [[0, 255]]
    with pytest.raises(AlightError, match="classes' numbers"):
        read_classes(own.save(tmp_path / "three.png", MASK), 2)


def test_saved_drawings_are_no_masks(tmp_path):
    (example,) = read_data(touch(tmp_path, "photos/a.jpg", "out/a.jpg") / "photos", metric_for("segmentation"))
    assert example.label is None


def test_a_mask_of_colours_is_an_error(tmp_path):
    with pytest.raises(AlightError, match="classes' numbers"):
        read_classes(own.save(tmp_path / "mask.png", own.photo("red")), 3)


def test_mean_iou_by_hand(tmp_path):
    metric = metric_for("segmentation")
    result = SimpleNamespace(names="abcd", mask=np.array([[0, 0, 1], [2, 2, 1]], np.uint8))
    figures = metric.figures([metric.record(result, result, own.save(tmp_path / "mask.png", MASK))])
    assert figures == pytest.approx({"mIoU": 100 * (1 / 2 + 1 / 2 + 1) / 3, "pixel accuracy": 80})


@pytest.mark.parametrize("by_file", [False, True])
@pytest.mark.parametrize(
    "description",
    [
        "train: images/2017\nval: images/2018",
        "\ufeffpath: ../datasets/gone\r\ntrain: ../images/2017\r\nval: [images\\2018]\r\ntest:",
        "train: /home/someone/set/images/2017\nval: val.txt",
    ],
)
def test_a_yaml_file_gives_the_split(description, by_file, tmp_path, caplog):
    touch(tmp_path, "images/2017/a.jpg", "images/2018/b.jpg", "runs/plot.png", "labels/2017/a.txt")
    (tmp_path / "labels/2017/a.txt").write_text("0 .5 .5 .2 .2")
    (tmp_path / "val.txt").write_text("./images/2018/b.jpg\r\n\r\n")
    (tmp_path / "set.yaml").write_bytes(f"{description}\nnames: [smoke, fire]".encode())
    found = read_data(tmp_path / ("set.yaml" * by_file), metric_for("detection", {"classes": ["fire", "smoke"]}))
    assert [(item.name, item.split) for item in found] == [("images/2017/a.jpg", "train"), ("images/2018/b.jpg", "val")]
    assert found[0].label.classes.tolist() == [1] and "1 images are in no split" in caplog.text


def test_a_yaml_file_may_lie_apart_from_its_images(tmp_path):
    touch(tmp_path / "sets/one", "images/a/x.jpg", "images/b/y.jpg", "labels/a/x.txt")
    (tmp_path / "sets/one/labels/a/x.txt").write_text("0 .5 .5 .2 .2")
    (tmp_path / "one.yaml").write_text("path: sets/one\ntrain: images/a\nval: images/b\nnames: [smoke, fire]")
    found = read_data(tmp_path / "one.yaml", metric_for("detection", {"classes": ["fire", "smoke"]}))
    assert [item.split for item in found] == ["train", "val"] and found[0].label.classes.tolist() == [1]
