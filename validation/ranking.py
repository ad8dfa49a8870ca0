"""Scores a retrieval: how early each query's own ship comes among the candidates."""

import numpy as np

RANKS = (1, 5, 10)


def ranked_hits(distances: np.ndarray, same: np.ndarray) -> np.ndarray:
    """For each query that has a match, which places hold one. An infinite distance leaves a pair out."""
    hits = np.take_along_axis(same & np.isfinite(distances), distances.argsort(1, kind="stable"), 1)
    return hits[hits.any(1)]


def average_precisions(hits: np.ndarray) -> np.ndarray:
    """Not interpolated."""
    return (hits * hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)).sum(1) / hits.sum(1)


def ranking_figures(hits: np.ndarray) -> dict[str, float]:
    ranks = {f"rank-{rank}": 100 * float(hits[:, :rank].any(1).mean()) for rank in RANKS}
    return {"mAP": 100 * float(average_precisions(hits).mean())} | ranks
