"""Re-identification under the HOSS protocol: `query/` against `bounding_box_test/`, distractors and all."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runtime.errors import AlightError
from ...runtime.tasks.ships import Ship
from ...runtime.tasks.ships.chips import identity_in
from ..ranking import average_precisions, ranked_hits, ranking_figures
from . import Metric

ROLES = {"query": (True, False), "bounding_box_test": (False, True)}
DIRECTIONS = {"": (None, None), "optical→SAR ": ("optical", "sar"), "SAR→optical ": ("sar", "optical")}
DISTRACTOR = -1


class Sighting(NamedTuple):
    identity: int
    is_query: bool
    is_candidate: bool


class Record(NamedTuple):
    ship: Ship
    cosine: float  # to the reference's embedding
    label: Sighting | None


class ShipsMetric(Metric):
    description = "mAP where there are queries and a gallery; else the mean cosine to PyTorch's embedding"
    samples, for_ranges = 64, 64

    def read_labels(self, folder: Path, files: list[Path]) -> dict[Path, Sighting]:
        labels = {}
        for file in files:
            if role := ROLES.get(file.parent.name.casefold()):
                if not (identity := identity_in(file)):
                    raise AlightError(f"{file} does not name its ship, as 0002_s05c1_RGB.tif does.")
                labels[file] = Sighting(int(identity), *role)
        return labels

    def record(self, result: Ship, reference: Ship, label: Sighting | None) -> Record:
        return Record(result, float(result.embedding @ reference.embedding), label)

    def score(self, records: Sequence[Record]) -> float:
        hits = _hits(records, None, None)
        return float(np.mean(average_precisions(hits) if len(hits) else [record.cosine for record in records]))

    def figures(self, labelled: Sequence[Record]) -> dict[str, float]:
        figures = {"cosine": float(np.mean([record.cosine for record in labelled]))}
        for direction, modalities in DIRECTIONS.items():
            if len(hits := _hits(labelled, *modalities)):
                figures |= {f"{direction}{name}": value for name, value in ranking_figures(hits).items()}
                by_size = ranking_figures(_hits(labelled, *modalities, by_size=True))
                figures[f"{direction}mAP by size alone"] = by_size["mAP"]
        return figures


def _hits(records: Sequence[Record], asking: str | None, sought: str | None, by_size: bool = False) -> np.ndarray:
    known = [(ship, label) for ship, _, label in records if label]
    queries = [i for i, (ship, label) in enumerate(known) if label.is_query and asking in (None, ship.modality)]
    others = [i for i, (ship, label) in enumerate(known) if label.is_candidate and sought in (None, ship.modality)]
    if not (queries and others):
        return np.zeros((0, 0), bool)
    points = np.array([ship.metres if by_size else ship.embedding for ship, _ in known], float)
    identities, lengths = np.array([label.identity for _, label in known]), np.square(points).sum(1)
    distances = lengths[queries, None] + lengths[others] - 2 * points[queries] @ points[others].T
    distances[np.equal.outer(queries, others)] = np.inf
    return ranked_hits(
        distances, (identities[queries, None] == identities[others]) & (identities[others] != DISTRACTOR)
    )


METRIC = ShipsMetric
