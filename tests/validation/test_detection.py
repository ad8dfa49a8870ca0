"""YOLO labels as people save them, and mAP against pycocotools and against values worked out by hand."""

import numpy as np
import pytest
from alight.runtime import AlightError
from alight.runtime.tasks.detection import Detections
from alight.validation.data import own_split, read_data, training_split
from alight.validation.drop import Comparison
from alight.validation.metrics import metric_for
from alight.validation.yolo import Objects

SETTINGS = {"classes": ["fire", "smoke"]}
CLEAN = {"images/val/a.jpg": "", "labels/val/a.txt": "1 0.5 0.25 0.2 0.1\n", "data.yaml": "names: [fire, smoke]"}


def read(folder, files, inside="."):
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    return read_data(folder / inside, metric_for("detection", SETTINGS))


@pytest.mark.parametrize("inside", [".", "images", "images/val"])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"labels/val/a.txt": "\ufeff\r\n1.0\t.5  2.5e-1 0.2 0.1 \r\n\r\n"},
        {"labels/val/a.txt": "1 0.5 0.25 0.2 0.1\n1 0.5 0.25 0.2 0.1"},
        {"labels/val/a.txt": "1 0.4 0.2 0.6 0.22 0.5 0.3"},
        {"labels/val/a.txt": None, "labels/val/A.TXT": "1 0.5 0.25 0.2 0.1"},
        {"labels/val/a.txt": None, "images/val/a.txt": "1 0.5 0.25 0.2 0.1"},
        {"labels/val/a.txt": "0 0.5 0.25 0.2 0.1", "data.yaml": "names:\r\n  1: Fire\r\n  0: Smoke\r\n"},
        {"labels/val/a.txt": "0 0.5 0.25 0.2 0.1", "data.yaml": None, "classes.txt": "smoke\n\n"},
        {"labels/val/a.txt": "0 0.5 0.25 0.2 0.1", "data.yaml": None, "labels/val/classes.txt": "smoke"},
        {"labels/val/a.txt": "0 0.5 0.25 0.2 0.1", "data.yaml": None, "my.yml": "names: [smoke]", "hyp.yaml": "lr: 1"},
        {"data.yaml": None},
    ],
    ids=[
        "clean",
        "windows",
        "repeated",
        "polygon",
        "upper",
        "beside",
        "other order",
        "classes.txt",
        "labelImg",
        "own yaml",
        "no names",
    ],
)
def test_the_same_label_however_it_is_saved(change, inside, tmp_path):
    (example,) = read(tmp_path, CLEAN | change, inside)
    np.testing.assert_allclose(example.label.boxes, [[0.4, 0.2, 0.6, 0.3]], atol=1e-6)
    assert example.label.classes.tolist() == [1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels/val/a.txt", "\n2 0.5 0.5 0.1 0.1", r"a\.txt, line 2: there is no class 2; they run from 0 \(fire\)"),
        ("labels/val/a.txt", "0.5 0.5 0.5 0.1 0.1", "there is no class 0.5"),
        ("labels/val/a.txt", "0 0.5 0.5 0.1", r"a\.txt, line 1: .* has 4 numbers"),
        ("labels/val/a.txt", "0 0.5 0.5 0.1 0.1 0.93", "has 6 numbers"),
        ("labels/val/a.txt", "0 320 240 50 50", "not pixels"),
        ("labels/val/a.txt", "0 nan 0.5 0.1 0.1", "from 0 to 1"),
        ("labels/val/a.txt", "0 0.5 0.5 0 0.1", "no width"),
        ("labels/val/a.txt", "0 0,5 0,5 0,1 0,1", "line 1: .*'0,5'"),
        ("data.yaml", "names: [fire, steam]", r"data\.yaml has the class 'steam'"),
        ("data.yaml", "names: {1: fire, 2: smoke}", r"data\.yaml must give `names`"),
        ("data.yaml", "names: [fire", r"data\.yaml is not valid YAML"),
        ("data.yaml", "names: [fire, Fire]", "names a class twice"),
    ],
)
def test_a_malformed_file_is_named_with_the_cause(name, text, message, tmp_path):
    with pytest.raises(AlightError, match=message):
        read(tmp_path, CLEAN | {name: text})


def test_an_image_without_a_label_file_is_a_negative_unless_none_has_one(tmp_path, caplog):
    assert read(tmp_path, {"images/val/b.jpg": ""})[0].label is None
    assert [len(example.label.boxes) for example in read(tmp_path, CLEAN)] == [1, 0]
    assert "1 images have no label file" in caplog.text


def test_names_that_differ_in_case_keep_their_own_labels(tmp_path):
    examples = read(tmp_path, CLEAN | {"images/val/A.jpg": "", "labels/val/A.txt": "0 0.5 0.5 1 1"})
    assert [example.label.classes.tolist() for example in examples] == [[0], [1]]


def test_a_folder_does_not_take_its_parents_classes(tmp_path):
    files = {"data.yaml": "names: [cat, dog]", "mine/a.jpg": "", "mine/a.txt": "1 0.5 0.5 1 1"}
    assert read(tmp_path, files, "mine")[0].label.classes.tolist() == [1]


def test_a_test_folder_is_never_learnt_from_and_stands_in_for_a_missing_val(tmp_path):
    examples = read(tmp_path, {"train/a.jpg": "", "train/b.jpg": "", "test/c.jpg": ""})
    assert own_split(examples) == (examples[1:], examples[:1])
    assert training_split(examples) == (examples[2:], examples[1:2])


def test_roboflows_layout_is_split_as_it_says(tmp_path):
    kinds = {"images/a.jpg": "", "labels/a.txt": "0 0.5 0.5 1 1"}
    examples = read(tmp_path, {f"{part}/{n}": text for part in ("train", "valid", "test") for n, text in kinds.items()})
    assert all(len(example.label.boxes) for example in examples)
    assert [[item.name for item in part] for part in training_split(examples)] == [
        ["train/images/a.jpg"],
        ["valid/images/a.jpg"],
    ]


def detections(boxes, scores, classes):
    arrays = np.reshape(boxes, (-1, 4)).astype(float), np.array(scores), np.array(classes, int)
    return Detections(*arrays, names=SETTINGS["classes"], image_size=(200, 100))


def test_average_precision_by_hand():
    """Fire: a hit, a false alarm, then a hit at an overlap of 0.62. Smoke is missed."""
    metric = metric_for("detection", SETTINGS)
    truths = Objects(np.array([(0, 0, 0.25, 0.5), (0.5, 0, 1, 1), (0, 0, 1, 1)]), np.array([0, 0, 1]))
    found = detections([(0, 0, 50, 50), (100, 0, 162, 100)], [0.9, 0.3], [0, 0])
    alarm, none = detections([(0, 0, 9, 9)], [0.5], [0]), Objects(np.zeros((0, 4)), np.zeros(0, int))
    records = [metric.record(found, found, truths), metric.record(alarm, alarm, none)]
    both, first = (51 + 50 * 2 / 3) / 101, 51 / 101
    strict = 0.3 * both + 0.7 * first
    expected = {"mAP50": both / 2, "mAP50-95": strict / 2, "fire AP50": both, "fire AP50-95": strict}
    expected |= {"smoke AP50": 0, "smoke AP50-95": 0, "negatives": 1, "false alarms": 1}
    assert metric.figures(records) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_quick_score_is_pycocotools_map50(seed):
    metric, random, records = metric_for("detection", SETTINGS), np.random.default_rng(seed), []
    for _ in range(12):
        count = random.integers(4)
        truths = Objects(np.sort(random.random((count, 2, 2)), 1).reshape(-1, 4), random.integers(2, size=count))
        boxes = np.vstack([truths.boxes.repeat(3, 0), random.random((random.choice([0, 5, 250]), 4))])
        boxes = np.sort((boxes + random.normal(0, 0.02, boxes.shape)).reshape(-1, 2, 2), 1) * (200, 100)
        found = detections(boxes, random.random(len(boxes)), random.integers(2, size=len(boxes)))
        records.append(metric.record(found, found, truths))
    assert 0 < metric.score(records) == pytest.approx(metric.figures(records)["mAP50"])


def test_without_labels_the_truth_is_what_pytorch_would_show():
    reference = detections([(0, 0, 50, 50), (100, 0, 150, 50), (0, 60, 30, 90)], [0.9, 0.26, 0.1], [0, 0, 0])
    drops = []
    for result in (detections(reference.boxes[:2], [0.8, 0.24], [0, 0]), detections(reference.boxes[:1], [0.9], [0])):
        comparison = Comparison(metric_for("detection", SETTINGS))
        comparison.add(result, reference, None)
        drops.append(comparison.drop().mean)
    assert drops == pytest.approx([0, 50 / 101])
