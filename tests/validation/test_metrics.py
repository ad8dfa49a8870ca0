"""Scores, and the uncertainty of their drop, against values worked out by hand."""

import numpy as np
import pytest
from alight.runtime.tasks.hands import Hands
from alight.validation.coco import Instance
from alight.validation.drop import Comparison
from alight.validation.metrics import Metric, metric_for

HAND = np.linspace((0, 0, 0), (300, 400, 0), 21)  # its diagonal is 500
FAR = np.array([2000, 0, 0])


def hands(*landmarks, score=1.0):
    return Hands(np.reshape(landmarks, (-1, 21, 3)), np.full(len(landmarks), score), np.ones(len(landmarks)))


def drop(task, result, reference, label=None):
    comparison = Comparison(metric_for(task))
    comparison.add(result, reference, label)
    return comparison.drop() and comparison.drop().mean


@pytest.mark.parametrize(
    ("result", "reference", "expected"),
    [
        (hands(HAND + np.array([3, 4, 0])), hands(HAND), 0.01),
        (hands(HAND + FAR, HAND), hands(HAND, HAND + FAR), 0),
        (hands(HAND), hands(HAND, HAND + FAR), 0.5),
        (hands(HAND, HAND + FAR), hands(HAND), 0.5),
        (hands(), hands(HAND), 1),
        (hands(HAND), hands(), 1),
        (hands(HAND * np.nan), hands(HAND), 1),
    ],
    ids=["shifted", "reordered", "one lost", "one invented", "all lost", "all invented", "nan"],
)
def test_agreement_of_hands(result, reference, expected):
    assert drop("hands", result, reference) == pytest.approx(expected)


def test_no_hand_on_either_side_is_no_evidence():
    assert drop("hands", hands(), hands()) is None


def test_with_labels_a_variant_is_judged_on_the_labelled_points():
    points = np.full((21, 2), np.nan)
    points[4] = HAND[4, :2] + (0, 10)
    label = [Instance(points, 100)]
    assert drop("hands", hands(HAND + np.array([0, 4, 0])), hands(HAND), label) == pytest.approx(-0.04)


def test_a_small_output_is_not_hidden_by_a_large_one():
    reference = {"boxes": np.full(100, 600.0), "scores": np.full(100, 0.5)}
    assert drop("tensors", reference | {"scores": np.zeros(100)}, reference) == 1
    assert drop("tensors", reference | {"boxes": np.full(100, 606.0)}, reference) == pytest.approx(0.01)


class Mean(Metric):
    def record(self, result, reference, label):
        return result

    def score(self, records):
        return np.mean(records)


@pytest.mark.parametrize("count", [3, 20])
def test_the_interval_holds_the_true_drop_nine_times_in_ten(count):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        comparison = Comparison(Mean("", {}))
        for score in random.normal(0.98, 0.01, count):
            comparison.add(score, 1, None)
        found = comparison.drop()
        covered.append(found.low < 0.02 < found.high)
    assert 0.84 < np.mean(covered) < 0.96
