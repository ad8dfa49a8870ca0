"""Channels that share an id can be scaled together without changing what the graph gives."""

import numpy as np
import pytest
from alight.calibration.equalise import apply_gains
from alight.graph import shape, tidy
from alight.graph.channels import PINNED, channel_ids

from ..export.harness import assert_close
from .graphs import Sketch, evaluate


def channels(x):
    return shape(x)[1]


# A factor on a channel before these comes out after them.
PASSING = {
    "relu": lambda sketch, x: sketch("Relu", x),
    "leaky_relu": lambda sketch, x: sketch("LeakyRelu", x, alpha=0.3),
    "prelu": lambda sketch, x: sketch("PRelu", x, sketch.normal(channels(x), 1, 1)),
    "max_pool": lambda sketch, x: sketch("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4),
    "average_pool": lambda sketch, x: sketch("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4),
    "resize": lambda sketch, x: sketch("Resize", x, None, None, [*shape(x)[:2], 6, 4], mode="linear"),
    "reshape": lambda sketch, x: sketch("Reshape", x, [*shape(x)[:2], *shape(x)[:1:-1]]),
    "mean": lambda sketch, x: sketch("Add", x, sketch("ReduceMean", x, [-2, -1])),
    "pad": lambda sketch, x: sketch("Pad", x, [0, sketch.one(0, 2), 1, 0, 0, sketch.one(0, 2), 0, 1]),
    "residual": lambda sketch, x: sketch("Add", sketch.conv(x, channels(x), 3), x),
    "concat": lambda sketch, x: sketch("Concat", sketch.conv(x, 2), x, axis=-3),
}
# These read the factor with weights, which can undo it.
ABSORBING = {
    "conv": lambda sketch, x: sketch.conv(x, sketch.one(2, 6), 3),
    "depthwise": lambda sketch, x: sketch.conv(x, 2 * channels(x), 3, channels(x)),
    "grouped": lambda sketch, x: sketch.conv(sketch("Concat", x, sketch.conv(x, channels(x)), axis=1), 6, group=2),
    "deformable": lambda sketch, x: sketch("DeformConv", x, sketch.parameters(x, 4)[0], sketch.conv(x, 2)),
}
PINNING = {
    "tanh": lambda sketch, x: sketch("Tanh", x),
    "silu": lambda sketch, x: sketch("Mul", x, sketch("Sigmoid", x)),
    "shift": lambda sketch, x: sketch("Add", x, 0.5),
    "add_one_channel": lambda sketch, x: sketch("Add", x, sketch.conv(x, 1)),
    "channel_mean": lambda sketch, x: sketch("Add", x, sketch("ReduceMean", x, [1])),
    "pad_value": lambda sketch, x: sketch("Pad", x, [0, 0, 1, 0, 0, 0, 0, 1], 0.5),
    "pad_mirror": lambda sketch, x: sketch("Pad", x, [0, 1, 0, 0, 0, 0, 0, 0], mode="reflect"),
    "pad_axes": lambda sketch, x: sketch("Pad", x, [1, 0, 0, 0], None, [1, 2]),
    "concat_rows": lambda sketch, x: sketch("Concat", x, sketch.conv(x, channels(x)), axis=2),
    "reverse": lambda sketch, x: sketch("Gather", x, list(range(channels(x)))[::-1], axis=1),
    "regroup": lambda sketch, x: sketch("Reshape", x, [2, 2 * channels(x), -1, 1]),
    "as_offsets": lambda sketch, x: sketch(
        "DeformConv", sketch.conv(x, channels(x)), sketch.parameters(x, 4)[0], x, offset_group=channels(x) // 2
    ),
}
STEPS = PASSING | ABSORBING | PINNING
ANY_SHAPE = [name for name in STEPS if name not in ("regroup", "as_offsets")]


def rescaled(seed, names):
    """Scales every free channel of a chain by a random factor, and returns the ids of the chain's first value."""
    sketch = Sketch(seed)
    x = first = sketch.conv(sketch.input("x", sketch.normal(2, 3, 4, 4)), 4)
    for name in names:
        x = STEPS[name](sketch, x)
    model = sketch.finish(sketch.conv(x, 3))
    before, ids = evaluate(model, sketch.inputs), channel_ids(model.graph)
    factors = sketch.random.uniform(2, 8, max(found.max() for found in ids.values()) + 1)
    factors[PINNED] = 1
    apply_gains(model.graph, {value: factors[found] for value, found in ids.items()})
    assert_close(evaluate(tidy(model), sketch.inputs), before, 1e-5, " ".join(names))
    return ids[first]


@pytest.mark.parametrize("name", PASSING | ABSORBING)
def test_channels_stay_free_and_apart(name):
    assert len(set(rescaled(0, [name])) - {PINNED}) == 4


@pytest.mark.parametrize("name", PINNING)
def test_channels_are_pinned(name):
    assert set(rescaled(0, [name])) == {PINNED}


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_keep_their_results(seed):
    rescaled(seed, np.random.default_rng(seed).choice(ANY_SHAPE, 6))


def test_a_residual_on_the_input_is_pinned():
    sketch = Sketch()
    x = sketch.input("x", sketch.normal(1, 4, 3, 3))
    y = sketch.conv(x, 4)
    assert set(channel_ids(sketch.finish(sketch.conv(sketch("Add", y, x), 3)).graph)[y]) == {PINNED}
