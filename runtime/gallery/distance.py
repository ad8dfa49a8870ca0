"""The asymmetry-aware distance. The article names its parts but gives no formula; this one is Alight's."""

import math
from typing import Any, NamedTuple

import msgspec

# How much of it counts, by the query's modality and then the candidate's: optical first.
BLENDS = ((0.0, 0.5), (0.1, 0.0))


class Asymmetry(NamedTuple):
    """Its parts are NumPy arrays, or PyTorch tensors while they are fitted."""

    doubt: Any  # a direction among the embeddings, along which they are less to be trusted
    centre: Any  # for each modality, where along it the usual chip lies
    as_query: Any  # for each modality, how much its doubt counts in that role
    as_candidate: Any
    bias: Any  # (2, 2), like the blends
    typical: Any  # the distance between strangers
    blends: Any

    def doubts(self, embeddings: Any, modalities: Any) -> Any:
        return embeddings @ self.doubt - self.centre[modalities]

    def __call__(self, distances: Any, query: tuple[Any, Any], candidate: tuple[Any, Any]) -> Any:
        """Each side is its doubts and its modalities. Doubt draws a distance towards that of strangers."""
        doubt = self.as_query[query[1]] * query[0] + self.as_candidate[candidate[1]] * candidate[0]
        aware = self.typical + (distances - self.typical) * math.e**-doubt + self.bias[query[1], candidate[1]]
        return distances + self.blends[query[1], candidate[1]] * (aware - distances)


class Fitted(msgspec.Struct):
    parts: dict[str, Any]  # of `Asymmetry`
    ships: int  # that it was fitted on
    held_back: int
    plain: float  # mAP on the held-back ships
    aware: float
    helped: bool  # by more than chance would
