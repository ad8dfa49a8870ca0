"""Finds which layers to keep in float: those that cost the most accuracy for the time that they save."""

import bisect
from collections.abc import Callable, Iterable, Mapping

from ..runtime.progress import track
from .plan import LayerId

SPLITS = 16  # in each network; two trials each
# Where INT8 does not fit whole, a network that saves less than this share of the time stays float while others
# gain more. A detector's errors pass through thresholds, and no hundred samples rule out the rare result that flips.
WORTHWHILE = 0.1

Run = tuple[LayerId, ...]


def search(saved: Mapping[LayerId, float], harm: Callable[[Run], float], fits: Callable[[Run], bool]) -> Run:
    """Which of the layers in `saved` to quantise.

    `harm` is a quick measure of the drop with only the given layers in INT8, and `fits` the full check of the budget.
    """
    if fits(tuple(saved)):
        return tuple(saved)
    runs = _rank(saved, harm)
    accepted: list[Run] = [()]

    def too_many(count: int) -> bool:
        chosen = _worthwhile(sum(runs[:count], ()), saved)
        if chosen == accepted[-1] or fits(chosen):
            accepted.append(chosen)  # bisection only moves up from a count that fits
            return False
        return True

    bisect.bisect(range(len(runs) + 1), False, lo=1, key=too_many)
    return accepted[-1]


def _rank(saved: Mapping[LayerId, float], harm: Callable[[Run], float]) -> list[Run]:
    """Runs of neighbouring layers, the best bargain first."""
    harms = {run: found for network in _by_network(saved) for run, found in _split(network, harm).items()}
    # Independent errors add as squares.
    return sorted(harms, key=lambda run: harms[run] ** 2 / max(sum(saved[layer] for layer in run), 1e-4))


def _split(network: Run, harm: Callable[[Run], float]) -> dict[Run, float]:
    """Halves the most harmful run, again and again."""
    harms = {network: harm(network)}
    for _ in track(range(SPLITS), f"Finding sensitive layers in {network[0][0]}"):
        if worst := max((run for run in harms if len(run) > 1), key=harms.__getitem__, default=None):
            del harms[worst]
            harms |= {half: harm(half) for half in (worst[: len(worst) // 2], worst[len(worst) // 2 :])}
    return harms


def _worthwhile(chosen: Run, saved: Mapping[LayerId, float]) -> Run:
    gainful = [run for run in _by_network(chosen) if sum(saved[layer] for layer in run) >= WORTHWHILE]
    return sum(gainful, ()) or chosen


def _by_network(layers: Iterable[LayerId]) -> list[Run]:
    networks: dict[str, list[LayerId]] = {}
    for layer in layers:
        networks.setdefault(layer[0], []).append(layer)
    return [tuple(run) for run in networks.values()]
