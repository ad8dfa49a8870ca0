"""What transformers need of export: INT8 that survives loud tokens, and nothing that overflows half precision."""

import numpy as np
import pytest
import torch
from alight.export.lowering import lower
from alight.graph import replaced, serialise
from onnx.reference import ReferenceEvaluator
from torch import nn

from .harness import Written, captured, noise, planned


@pytest.mark.parametrize("seed", range(4))
def test_a_loud_token_costs_the_quiet_ones_nothing_in_int8(seed):
    torch.manual_seed(seed)
    tokens = noise(2, 9, 64, seed=seed) * np.float32([1, 3000, 1, 0.01, 1, 0, 1, 1, 1])[:, None]
    model, inputs, expected = captured(
        nn.Sequential(nn.Linear(64, 96, bias=seed > 0), nn.GELU(), nn.Linear(96, 40)), tokens
    )
    plan = planned(model, inputs)
    assert len(plan.int8_layers()) == 2
    written = Written(model, "int8", plan, ["mobile", "cpu"])
    for name in written.variants:
        errors = np.linalg.norm(written.open(name)(inputs)["output"] - expected["output"], axis=2)
        shares = errors / np.linalg.norm(expected["output"], axis=2)
        assert 1e-3 < shares.max() < 0.03, name


@pytest.mark.parametrize("loudest", [0, 1e-3, 1, 300, 30_000])
def test_a_phones_layer_norm_holds_no_value_that_half_precision_cannot(loudest):
    tokens = noise(1, 5, 768) * np.float32(min(loudest, 1))
    tokens[0, 1, 7] = loudest
    model, inputs, expected = captured(nn.LayerNorm(768, 1e-6), tokens)
    values = {name: array.astype(np.float16) for name, array in inputs.items()}
    evaluator = ReferenceEvaluator(serialise(replaced(model, lower)))
    values |= evaluator.rt_inits_
    for node in evaluator.rt_nodes_:  # rounding every result, as a GPU delegate does
        given = [
            values[name].astype(np.float32) if values[name].dtype.kind == "f" else values[name] for name in node.input
        ]
        values[node.output[0]] = node.run(*given)[0].astype(np.float16)
    np.testing.assert_allclose(values["output"], expected["output"], atol=0.01, rtol=0.01)
