"""Finds which layers to keep in float: those that cost the most accuracy for the time that they save."""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence

import onnx_ir as ir

from ..graph import is_weighted, layers, shape, weight
from ..runtime.progress import track
from .plan import LayerId

SPLITS = 24  # two trials each
WRITE_COST = 16  # multiply-adds that take about as long as writing one value and reading it again


def layer_costs(models: Mapping[str, ir.Model]) -> dict[LayerId, float]:
    """Time in float, of which INT8 saves a share. It is counted and not clocked, so a plan comes out the same twice."""
    return {
        (network, layer.name): math.prod(shape(layer.output))
        * (WRITE_COST + (weight(layer.node)[0].size if is_weighted(layer.node) else 0))
        for network, model in models.items()
        for layer in layers(model.graph)
    }


def search(
    candidates: list[LayerId],
    costs: Mapping[LayerId, float],
    harm: Callable[[list[LayerId]], float],
    fits: Callable[[list[LayerId]], bool],
) -> list[LayerId]:
    """The layers to quantise. `harm` is a quick measure of the drop with only these in INT8; `fits` the full check."""
    if fits(candidates):
        return candidates
    runs = _rank(candidates, costs, harm)
    accepted: list[LayerId] = []

    def too_many(count: int) -> bool:
        chosen = [layer for run in runs[:count] for layer in run]
        if not fits(chosen):
            return True
        accepted[:] = chosen  # bisection only moves up from a count that fits
        return False

    bisect.bisect(range(len(runs)), False, lo=1, key=too_many)
    return accepted


def _rank(
    candidates: list[LayerId], costs: Mapping[LayerId, float], harm: Callable[[list[LayerId]], float]
) -> list[Sequence[LayerId]]:
    """Runs of neighbouring layers, the best bargain first. The most harmful run is halved, again and again."""
    networks = dict.fromkeys(network for network, _ in candidates)
    harms = {run: harm(list(run)) for run in (tuple(key for key in candidates if key[0] == name) for name in networks)}
    for _ in track(range(SPLITS), "Finding sensitive layers"):
        worst = max((run for run in harms if len(run) > 1), key=harms.__getitem__, default=None)
        if worst is None:
            break
        del harms[worst]
        harms |= {half: harm(list(half)) for half in _halves(worst)}
    # Independent errors add as squares.
    return sorted(harms, key=lambda run: max(harms[run], 0) ** 2 / sum(costs[layer] for layer in run))


def _halves(run: tuple[LayerId, ...]) -> tuple[tuple[LayerId, ...], tuple[LayerId, ...]]:
    middle = len(run) // 2
    return run[:middle], run[middle:]
