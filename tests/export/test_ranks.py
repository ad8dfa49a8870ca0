"""Seeded chains of operators on five and six dimensions become .tflite files of four, with the same answers."""

import numpy as np
import pytest
import torch

from .harness import Written, captured, highest_rank, noise
from .operator_cases import Apply


def step(random, x):
    """A function that fits x's shape."""
    axis, order = int(random.integers(x.ndim)), random.permutation(x.ndim).tolist()
    fixed = torch.tensor(noise(*[1 if index == axis else size for index, size in enumerate(x.shape)][1:]))
    choices = [
        lambda x: x.permute(order),
        lambda x: x.permute(order),
        lambda x: x * fixed + 1,
        lambda x: (x * 2).softmax(axis),
        lambda x: x - x.mean(axis, keepdim=True) / 2,
        lambda x: torch.cat([x.relu(), x.narrow(axis, 0, 1)], axis),
        lambda x: x.select(axis, -1).unsqueeze(axis) + x,
        lambda x: x.flip(axis).clamp(-1, 1),
        lambda x: x @ x.mT / 4,
    ]
    return choices[random.integers(len(choices))]


@pytest.mark.parametrize("seed", range(4))
def test_random_chains(seed):
    random, image, chains = np.random.default_rng(seed), noise(2, 6, 6, 4), []
    for sizes in [(2, 2, 3, 3, 2, 4), (1, 4, 3, 6, 4), (2, 3, 1, 2, 6, 4)]:
        chain = [lambda x, sizes=sizes: x.view(sizes)]
        x = chain[0](torch.tensor(image))
        for _ in range(7):
            chain.append(step(random, x))
            x = chain[-1](x)
        chains.append(torch.nn.Sequential(*map(Apply, chain), torch.nn.Flatten(0)))
    model, inputs, expected = captured(Apply(lambda x, *parts: [part(x) for part in parts], *chains), image)
    written = Written(model, targets=["mobile"]).check(inputs, expected)
    assert highest_rank(written.content("mobile")) <= 4
