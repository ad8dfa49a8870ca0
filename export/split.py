"""Which of a user's samples do what."""

import itertools
from dataclasses import dataclass

from ..validation.data import Example, own_split, spread
from ..validation.metrics import Metric

MOST = 512  # for the verdict


@dataclass(frozen=True)
class Split:
    """Half of the data sets the ranges, a quarter steers the search, and a quarter is kept for the verdict.

    A data set's own validation samples give the verdict, if it has any.
    """

    ranges: list[Example]
    search: list[Example]
    verdict: list[Example]

    @classmethod
    def of(cls, examples: list[Example], metric: Metric) -> "Split":
        rest, held_out = own_split(examples)
        roles = {"ranges": [], "search": [], "verdict": list(held_out)}
        turns = ["ranges", "search"] if held_out else ["ranges", "search", "verdict", "ranges"]
        for example, role in zip(rest, itertools.cycle(turns), strict=False):
            roles[role].append(example)
        return cls(*map(spread, roles.values(), (metric.for_ranges, metric.samples, MOST)))

    def everything(self) -> list[Example]:
        return sorted([*self.ranges, *self.search, *self.verdict], key=lambda example: example.paths)

    def for_verdict(self, planned_on_it: bool) -> list[Example]:
        return self.verdict if planned_on_it else spread(own_split(self.everything())[1] or self.everything(), MOST)
