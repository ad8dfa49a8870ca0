"""Each step towards better INT8, measured on real engines against the plain alternative."""

import tracemalloc

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from alight.calibration.calibrate import calibrate
from alight.calibration.encoding import encode
from alight.calibration.ranges import best_range
from alight.runtime.samples import Call
from msgspec.structs import replace
from torch import nn

from ..export.harness import Written, captured, noise, planned


def rounding_error(values, low, high):
    scale = (high - low) / 255
    rounded = torch.fake_quantize_per_tensor_affine(torch.tensor(values), scale, round(-low / scale), 0, 255)
    return np.mean((rounded.numpy() - values) ** 2)


@pytest.mark.parametrize("seed", range(6))
def test_the_chosen_range_is_as_good_as_any_on_a_grid(seed):
    random = np.random.default_rng(seed)
    values = random.standard_t(random.uniform(4, 9), 400_000).astype(np.float32)
    values = values.clip(0) if seed % 2 else values
    low, high = float(values.min()), float(values.max())
    chosen = best_range(np.histogram(values, 2048, (low, high))[0], low, high)
    shares = np.linspace(0.3, 1, 8)
    best = min(rounding_error(values, low * a, high * b) for a in (shares if low else [1]) for b in shares)
    assert rounding_error(values, *chosen) <= 1.02 * best


def chain(*middle):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), *middle, nn.Conv2d(16, 8, 1, bias=False))


def errors(model, plan, inputs, expected):
    written = Written(model, "int8", plan, ["mobile", "cpu"])
    return [written.open(target)(inputs)["output"] - expected["output"] for target in ("mobile", "cpu")]


def test_equalisation_rescues_quiet_channels_and_changes_no_float_answer():
    module = chain(nn.Conv2d(16, 16, 3, groups=16), nn.ReLU())
    with torch.no_grad():
        loudness = torch.logspace(-1.5, 1, 16)
        module[0].weight *= loudness[:, None, None, None]
        module[0].bias *= loudness
        module[2].weight /= loudness[:, None, None, None]
    model, inputs, expected = captured(module, noise(1, 3, 24, 24))
    plan = planned(model, inputs)
    Written(encode(model, plan, "network")[0], targets=["cpu"]).check(inputs, expected)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alight.calibration.equalise.MOST", 1)
        plain = planned(model, inputs)
    for ours, theirs in zip(errors(model, plan, inputs, expected), errors(model, plain, inputs, expected), strict=True):
        assert ours.std() < theirs.std() / 4


def test_bias_correction_removes_the_drift_of_rounded_weights():
    module = chain(nn.Conv2d(16, 16, 3))
    with torch.no_grad():
        module[0].bias += 5
        module[2].weight[:, 0, 0, 0] = 2  # so that the other weights round coarsely
        module[0].bias[0] = -100
    model, inputs, expected = captured(module, noise(1, 3, 40, 40))
    plan = planned(model, inputs)
    without = {name: replace(found, input_means=[]) for name, found in plan.channels["network"].items()}
    drifts = [
        [np.abs(error.mean((0, 2, 3))).mean() for error in errors(model, candidate, inputs, expected)]
        for candidate in (plan, replace(plan, channels={"network": without}))
    ]
    assert max(drifts[0]) < min(drifts[1]) / 4


def test_positions_and_outputs_are_never_quantised():
    class Warps(nn.Module):
        def __init__(self):
            super().__init__()
            self.features, self.flow, self.score = nn.Conv2d(3, 8, 1), nn.Conv2d(8, 2, 1), nn.Conv2d(8, 4, 1)
            self.after, self.head = nn.Conv2d(8, 8, 1), nn.Conv2d(8, 2, 1)

        def forward(self, x):
            x = self.features(x)
            warped = F.grid_sample(x, self.flow(x).permute(0, 2, 3, 1), align_corners=False)
            return self.head(self.after(warped)), self.score(x).argmax(1)

    model, inputs, _ = captured(Warps(), noise(1, 3, 8, 8))
    assert planned(model, inputs).int8_layers() == [("network", "features"), ("network", "after")]


def test_calibration_memory_does_not_grow_with_the_samples():
    model, _, _ = captured(chain(nn.Conv2d(16, 16, 3), nn.ReLU()), noise(1, 3, 64, 64))

    def peak(count):
        def calls(_):
            return (Call("network", {"input": noise(1, 3, 64, 64, seed=seed)}, {}) for seed in range(count))

        tracemalloc.start()
        calibrate({"network": model}, calls, "test", "")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100) < 1.1 * peak(5)
