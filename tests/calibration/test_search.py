"""The search, on made-up layers whose harm and saving are known, so that the best answer is too."""

import itertools
import math

import numpy as np
import pytest
from alight.calibration.search import search


def searched(saved, harms, budget):
    def harm(chosen):
        return math.hypot(*(harms[layer] for layer in chosen))

    return search(saved, harm, lambda chosen: harm(chosen) <= budget), harm


@pytest.mark.parametrize("seed", range(20))
def test_it_keeps_the_budget_and_saves_nearly_the_most_that_any_choice_can(seed):
    random, layers = np.random.default_rng(seed), [("net", str(index)) for index in range(12)]
    saved = dict(zip(layers, random.uniform(0.02, 0.06, 12), strict=True))
    harms = dict(zip(layers, random.lognormal(-6, 1, 12), strict=True))
    chosen, harm = searched(saved, harms, budget := 0.5 * math.hypot(*harms.values()))
    subsets = (subset for size in range(13) for subset in itertools.combinations(layers, size))
    best = max(sum(map(saved.get, subset)) for subset in subsets if harm(subset) <= budget)
    assert harm(chosen) <= budget
    assert sum(map(saved.get, chosen)) >= 0.85 * best


def test_it_finds_two_sensitive_layers_among_hundreds():
    layers = [("net", str(index)) for index in range(300)]
    harms = dict.fromkeys(layers, 1e-4) | {layers[17]: 0.05, layers[230]: 0.02}
    chosen, _ = searched(dict.fromkeys(layers, 1 / 600), harms, 0.01)
    assert set(layers) - set(chosen) == {layers[17], layers[230]}


def test_of_two_equally_harmful_layers_the_one_that_saves_less_stays_float():
    saved = {("net", "small"): 0.05, ("net", "large"): 0.4}
    assert searched(saved, dict.fromkeys(saved, 0.008), 0.01)[0] == (("net", "large"),)


def test_a_fragile_network_does_not_keep_another_from_being_searched():
    fragile, sturdy = ([(network, str(index)) for index in range(100)] for network in ("fragile", "sturdy"))
    harms = dict.fromkeys(fragile, 0.1) | dict.fromkeys(sturdy, 1e-4) | {sturdy[40]: 0.02}
    chosen, _ = searched(dict.fromkeys(harms, 1 / 400), harms, 0.01)
    assert set(chosen) == set(sturdy) - {sturdy[40]}
