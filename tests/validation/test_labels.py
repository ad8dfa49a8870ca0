"""COCO keypoint files as tools and people write them."""

import json

import numpy as np
import pytest
from alight.runtime import AlightError
from alight.validation.data import read_data
from alight.validation.metrics import metric_for

KEYPOINTS = [10, 20, 2, 0, 0, 0, 40, 60, 1] + [0] * 54


def labelled(folder, file_name="images/Hand.jpg", files=("images/Hand.jpg", "images/other.jpg"), **annotation):
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    document = {
        "images": [{"id": 7, "file_name": file_name}],
        "annotations": [{"image_id": 7, "keypoints": KEYPOINTS} | annotation],
    }
    (folder / "labels.JSON").write_text(json.dumps(document, indent=1), "utf-8-sig", newline="\r\n")
    return {example.name: example.label for example in read_data(folder, metric_for("hands")) if example.label}


@pytest.mark.parametrize("name", ["images/Hand.jpg", "hand.JPG", "images\\Hand.jpg", "C:\\set\\images\\Hand.jpg"])
def test_an_image_is_found_however_its_path_is_written(name, tmp_path):
    ((found, (hand,)),) = labelled(tmp_path, name).items()
    assert (found, hand.diagonal) == ("images/Hand.jpg", 50)
    np.testing.assert_array_equal(hand.points[:3], [[10, 20], [np.nan, np.nan], [40, 60]])


def test_the_box_gives_the_hands_size(tmp_path):
    assert labelled(tmp_path, bbox=[5, 5, 60, 80])["images/Hand.jpg"][0].diagonal == 100


def test_two_images_of_one_name(tmp_path):
    assert list(labelled(tmp_path, "b/1.jpg", ["a/1.jpg", "b/1.jpg"])) == ["b/1.jpg"]
    with pytest.raises(AlightError, match="more than one image here has that name"):
        labelled(tmp_path, "1.jpg", [])


def test_labels_of_absent_images_are_reported(tmp_path, caplog):
    assert labelled(tmp_path, "gone.jpg") == {}
    assert "labels 1 images that are not here, such as gone.jpg" in caplog.text


def test_labels_of_another_kind_or_cut_short_are_named(tmp_path):
    with pytest.raises(AlightError, match="17 keypoints to an object, not 21"):
        labelled(tmp_path, keypoints=[1] * 51)
    (tmp_path / "labels.JSON").write_text('{"images": [')
    with pytest.raises(AlightError, match=r"Cannot read the labels .*labels\.JSON"):
        read_data(tmp_path, metric_for("hands"))


def test_other_json_in_the_folder_is_no_obstacle(tmp_path):
    (tmp_path / "results.json").write_text('{"source": "a.jpg"}\n{"source": "b.jpg"}\n')
    assert list(labelled(tmp_path)) == ["images/Hand.jpg"]
