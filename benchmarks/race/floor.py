"""The least time that a network's multiply-adds take here, at the rate of the engines' best large product."""

import math
import timeit
from typing import Any

import numpy as np
import torch

from ..harness import alight

graph, targets = alight("graph"), alight("export.targets")


def multiply_adds(network: Any) -> int:
    """After Alight's graph passes."""
    total = 0
    for node in _captured(network).graph:
        if graph.is_weighted(node) or node.op_type == "MatMul":
            each = graph.weight(node)[0].size if graph.is_weighted(node) else graph.shape(graph.operand(node))[-1]
            total += each * math.prod(graph.shape(graph.output(node)))
    return total


def peak_rates(threads: int) -> dict[str, float]:
    """Multiply-adds in a millisecond, of a stack of wide convolutions, in float and in INT8."""
    module = torch.nn.Sequential(
        *(torch.nn.Sequential(torch.nn.Conv2d(256, 256, 3, 1, 1), torch.nn.ReLU()) for _ in range(6))
    )
    module.append(torch.nn.Conv2d(256, 1, 1))  # a last layer stays in float
    network = alight("models").load_model((module, torch.rand(1, 256, 32, 32))).networks["network"]
    models, calls = {"network": _captured(network)}, [alight("runtime.samples").Call("network", network.example, {})]
    plan, rates = alight("calibration.calibrate").calibrate(models, lambda _: calls, "", ""), {}
    work = multiply_adds(network)
    for precision in ("fp32", "int8"):
        files = targets.Files()
        for variant in files.add_variants(
            models, ["mobile", "cpu"], precision, plan.with_int8(set(plan.int8_layers()))
        ):
            session = alight("runtime.networks").open_variant(variant, files.contents.__getitem__, threads)["network"]
            seconds = np.min(timeit.repeat(lambda session=session: session(network.example), number=1, repeat=15))
            rates[precision] = max(rates.get(precision, 0), work / seconds / 1e3)
    return rates


def _captured(network: Any) -> Any:
    return alight("export.passes").optimise(alight("export.capture").capture(network))
