"""Adds chips to a gallery, and finds those most like another."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AlightError
from ..files import sha256
from ..model import Model
from ..progress import for_each
from ..sources import find_sources
from ..tasks.ships import Chip, Ship
from ..tasks.ships.chips import MODALITIES, identity_in
from .drawing import contact_sheet, thumbnail
from .index import Index
from .store import NAMING, REVISE, UPSERT, Entry, Store


@dataclass(frozen=True)
class Matches:
    """Nearest first."""

    entries: list[Entry]
    distances: np.ndarray
    asymmetric: bool  # whether the fitted distance ranked them
    query: Ship = field(repr=False)


class Gallery:
    """The file at `path` is made by the first addition. It serves only the weights that `model` was exported from."""

    def __init__(self, path: str | os.PathLike[str], model: Model) -> None:
        manifest = model.bundle.manifest
        if manifest.task != "ships":
            raise AlightError(f"A gallery takes a bundle of ships, and {model.bundle.path} is of {manifest.model}.")
        self.store, self.model, self._weights = Store(path), model, manifest.weights
        self._index, self._lock = Index(manifest.signatures["embedder"].outputs["features"].shape[1]), threading.Lock()
        if self.store.path.exists() and self.store.path.stat().st_size:
            with self.store.transaction() as database:
                self._check_weights(database)

    def add(self, *chips: Any, ship: str | int | None = None) -> list[Entry]:
        """Files, folders, arrays or `Chip`s. Each is stored as it is done, and one that is there already only once.

        `ship` names what they show. By default that is the number that a name such as 0002_s05c1_RGB.tif begins with.
        """
        found, named = list(self._expanded(chips)), None if ship is None else str(ship)
        self.store.create(self._weights)
        return list(for_each(found, lambda chip: [self._add(chip, named)], "Adding"))

    def search(self, chip: Any, top: int = 10, among: str | None = None, asymmetric: bool | None = None) -> Matches:
        """`chip` may be a result of the model. The fitted distance is used by default if it has proved to help."""
        if among not in (None, *MODALITIES):
            raise AlightError(f"A search is among {' or '.join(MODALITIES)} chips, not {among!r}.")
        if top < 1:
            raise AlightError(f"A search gives 1 match or more, not {top}.")
        query, index = chip if isinstance(chip, Ship) else self.model(chip), self._index
        with self._lock, self.store.transaction() as database:
            self._check_weights(database)
            index.refresh(database)
            if asymmetric and not index.fitted:
                raise AlightError(f"{self.store.path} has no fitted distance: run `alight gallery fit` on it.")
            asymmetric = bool(index.fitted and index.fitted.helped) if asymmetric is None else asymmetric
            distances = index.distances(query.embedding, MODALITIES.index(query.modality), asymmetric)
            rows = np.flatnonzero(index.modalities == MODALITIES.index(among)) if among else np.arange(len(distances))
            rows = rows[np.argpartition(distances[rows], top)[:top]] if top < len(rows) else rows
            rows = rows[np.lexsort((rows, distances[rows]))]
            asking = "SELECT number, name, ship, modality FROM chips WHERE number = ?"
            entries = [Entry(*database.execute(asking, [n]).fetchone()) for n in index.numbers[rows].tolist()]
        return Matches(entries, distances[rows], asymmetric, query)

    def draw(self, matches: Matches, chip: Any) -> np.ndarray:
        """The chip that was searched for, then its matches, in the channel order that the model takes."""
        pictures = [thumbnail(self.model.task.prepare([chip], self.model.bgr)[0])]
        captions = [["query", matches.query.modality]]
        with self.store.transaction() as database:
            for entry, distance in zip(matches.entries, matches.distances, strict=True):
                if row := database.execute("SELECT jpeg FROM pictures WHERE number = ?", [entry.number]).fetchone():
                    pictures.append(row[0])
                    label = entry.ship or Path(entry.name).stem  # the built-in font has only ASCII
                    captions.append(
                        [label if label.isascii() else f"no. {entry.number}", entry.modality, f"{distance:.3f}"]
                    )
        sheet = contact_sheet(pictures, captions)
        return sheet[..., ::-1].copy() if self.model.bgr else sheet

    def _expanded(self, chips: Any) -> Iterator[Any]:
        if isinstance(chips, (str, os.PathLike)):
            yield from (source.locations[0] for source in find_sources([chips], type(self.model.task)))
        elif isinstance(chips, (list, tuple, Iterator)):
            for chip in chips:
                yield from self._expanded(chip)
        else:
            yield chips

    def _add(self, chip: Any, ship: str | None) -> Entry:
        """A chip is known by its pixels, so adding it again corrects its name, ship, modality or scale."""
        image = chip.image if isinstance(chip, Chip) else chip
        path = Path(image) if isinstance(image, (str, os.PathLike)) else None
        ship = ship or (path and identity_in(path))
        pixels, facts = inputs = self.model.task.prepare([chip], self.model.bgr)
        row = {"digest": sha256(f"{pixels.shape}".encode() + pixels.tobytes()), "facts": facts.tobytes()}
        row |= {"name": path and _text(path.name), "ship": _text(ship) if ship and ship != "-1" else None}
        with self.store.transaction() as database:
            known = database.execute("SELECT facts FROM chips WHERE digest = :digest", row).fetchone()
        found = None if known == (row["facts"],) else self.model.answer(inputs)
        with self.store.transaction(writing=True) as database:
            self._check_weights(database)
            if found:
                database.execute(UPSERT, row | {"modality": found.modality, "embedding": found.embedding.astype("<f4")})
            if found and known:
                database.execute(REVISE)
            if not (stored := database.execute(NAMING, row).fetchone()):
                raise AlightError(f"{path or 'A chip'} was removed from the gallery while it was being added.")
            database.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?)", [stored[0], thumbnail(pixels)])
        return Entry(*stored)

    def _check_weights(self, database: Any) -> None:
        if (weights := database.execute("SELECT weights FROM about").fetchone()[0]) != self._weights:
            raise AlightError(
                f"{self.store.path} was made with other weights ({weights[:12]}) than {self.model.bundle.path} has "
                f"({self._weights[:12]}), and their embeddings cannot be compared. Add the chips to a new gallery."
            )


def _text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
