"""The metrics of change detection and re-identification, on cases that are worked out by hand."""

import numpy as np
import pytest
from alight.runtime.images import write_image
from alight.runtime.tasks.change import Change
from alight.runtime.tasks.ships import Ship
from alight.validation.metrics import metric_for
from alight.validation.metrics.ships import Sighting


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("colour", [(), (1, 0, 0)])
def test_changed_pixels_are_counted_over_all_pairs(tmp_path, white, colour):
    metric, records = metric_for("change"), []
    for found, true in ([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0]], [[1, 0, 0, 0, 0], [0, 0, 0, 0, 0]]):
        mask = np.array([true], np.uint8) * np.uint8(white)
        write_image(tmp_path / "mask.png", mask[..., None] * np.uint8(colour) if colour else mask)
        result = Change(np.array([found], bool), logits=None)
        records.append(metric.record(result, result, tmp_path / "mask.png"))
    expected = {"precision": 50, "recall": 200 / 3, "F1": 400 / 7, "IoU": 40, "accuracy": 70}
    assert metric.figures(records) == pytest.approx(expected)


def test_retrieval_keeps_distractors_and_skips_queries_without_a_match():
    def record(angle, modality, identity, is_query):
        ship = Ship(np.array([np.cos(angle), np.sin(angle)]), modality=modality, metres=(10, 10 * identity))
        return metric.record(ship, ship, Sighting(identity, is_query, not is_query))

    metric = metric_for("ships")
    gallery = [(0.1, "sar", -1), (0.2, "optical", 1), (0.3, "optical", 2), (0.4, "sar", 1)]
    queries = [(0, "optical", 1), (0.31, "sar", 2), (0, "optical", 3), (0.1, "sar", -1)]
    found = metric.figures([record(*item, item in queries[:3]) for item in gallery + queries[:3]])
    assert (found["mAP"], found["rank-1"], found["rank-5"]) == pytest.approx(
        (100 * ((1 / 2 + 2 / 4) / 2 + 1) / 2, 50, 100)
    )
    assert (found["optical→SAR mAP"], found["SAR→optical mAP"]) == pytest.approx((50, 100))
    assert found["mAP by size alone"] == 100
    assert "mAP" not in metric.figures([record(*gallery[0], False), record(*queries[3], True)])
