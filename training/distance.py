"""Fits the asymmetry-aware distance to a gallery's own named ships. Their embeddings stay as they are."""

import os
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..runtime.errors import AlightError
from ..runtime.gallery.distance import BLENDS, Asymmetry, Fitted
from ..runtime.gallery.store import Entry, Store
from ..runtime.tasks.ships.chips import MODALITIES
from ..validation.ranking import average_precisions, ranked_hits

FEWEST_SHIPS, MOST_SHIPS, MOST_CHIPS = 12, 450, 4  # the last of one ship in one modality
EVERY = 3  # every third ship is held back
STEPS, RATE, RESTRAINT = 150, 0.02, 0.03
SURE = 1.645  # standard errors


class _Chips(NamedTuple):
    embeddings: Tensor
    modalities: Tensor
    ships: Tensor

    def distances(self, asymmetry: Asymmetry | None = None) -> Tensor:
        """Of each from each."""
        plain = 2 - 2 * self.embeddings @ self.embeddings.T
        if asymmetry is None:
            return plain
        doubts = asymmetry.doubts(self.embeddings, self.modalities)
        return asymmetry(plain, (doubts[:, None], self.modalities[:, None]), (doubts, self.modalities))

    def searches(self) -> list[Tensor]:
        """Which pairs count: all but a chip with itself, and those across modalities."""
        return [~torch.eye(len(self.ships), dtype=torch.bool), self.modalities[:, None] != self.modalities]


def fit_distance(gallery: str | os.PathLike[str]) -> Fitted:
    """Stores the fit in the gallery, whose searches then use it if it helped on the ships that were held back."""
    store, seen = Store(gallery), defaultdict(lambda: defaultdict(list))
    for entry in store.entries():
        if entry.ship:
            seen[entry.ship][entry.modality].append(entry)
    ships = [[chip for own in kinds.values() for chip in own[:MOST_CHIPS]] for kinds in seen.values() if len(kinds) > 1]
    if len(ships) < FEWEST_SHIPS:
        raise AlightError(
            f"Fitting takes {FEWEST_SHIPS} named ships with both kinds of chip; {gallery} has {len(ships)}."
        )
    ships = [ships[index] for index in np.random.default_rng(0).permutation(len(ships))[:MOST_SHIPS]]
    taught, held_back = [ship for index, ship in enumerate(ships) if index % EVERY], ships[::EVERY]
    asymmetry, judged = _learnt(_loaded(store, taught)), _loaded(store, held_back)
    plain, aware = (_precision_of_each_ship(judged, judged.distances(choice)) for choice in (None, asymmetry))
    gains = aware - plain
    helped = bool(gains.mean() > SURE * gains.std(ddof=1) / len(gains) ** 0.5)
    parts = {name: part.tolist() for name, part in asymmetry._asdict().items()}
    fitted = Fitted(parts, len(taught), len(held_back), 100 * float(plain.mean()), 100 * float(aware.mean()), helped)
    store.keep_distance(fitted)
    return fitted


def _loaded(store: Store, ships: list[list[Entry]]) -> _Chips:
    chips = [(index, chip) for index, ship in enumerate(ships) for chip in ship]
    embeddings = torch.tensor(store.embeddings([chip.number for _, chip in chips]))
    modalities = [MODALITIES.index(chip.modality) for _, chip in chips]
    return _Chips(embeddings, torch.tensor(modalities), torch.tensor([index for index, _ in chips]))


def _learnt(chips: _Chips) -> Asymmetry:
    """Each chip must pick its own ship among the others. The fit starts as the plain distance and is held near it."""
    same, plain = chips.ships[:, None] == chips.ships, chips.distances()
    typical, spread = plain[~same].mean(), plain[~same].std().clamp(min=1e-6)
    means = torch.stack([chips.embeddings[chips.modalities == kind].mean(0) for kind in range(2)])
    unit = (chips.embeddings - means[chips.modalities]).norm(dim=1).mean().clamp(min=1e-6)
    free: Any = [torch.zeros(shape, requires_grad=True) for shape in (means.shape[1], (2, 2), (2, 2), ())]
    direction, roles, bias, sharpness = free

    def current() -> Asymmetry:
        doubt = direction / unit
        return Asymmetry(doubt, means @ doubt, 1 + roles[0], 1 + roles[1], bias * spread, typical, torch.tensor(BLENDS))

    optimiser = torch.optim.Adam(free, RATE)
    for _ in range(STEPS):
        logits, loss = -chips.distances(current()) / spread * sharpness.exp(), torch.zeros(())
        for counted in chips.searches():
            chances = logits.masked_fill(~counted, -torch.inf).log_softmax(1)
            loss = loss - chances[same & counted].mean()
        optimiser.zero_grad()
        (
            loss + RESTRAINT * (direction.square().sum() / 10 + roles.square().sum() + bias.square().sum() / 10)
        ).backward()
        optimiser.step()
    return Asymmetry(*(part.detach() for part in current()))


def _precision_of_each_ship(chips: _Chips, distances: Tensor) -> np.ndarray:
    same, ships = (chips.ships[:, None] == chips.ships).numpy(), chips.ships.numpy()
    ranked = (ranked_hits(distances.masked_fill(~counted, torch.inf).numpy(), same) for counted in chips.searches())
    return np.bincount(ships, np.mean([average_precisions(hits) for hits in ranked], 0)) / np.bincount(ships)
