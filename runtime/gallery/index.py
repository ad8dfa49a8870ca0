"""A gallery's embeddings in memory, kept up with its file."""

import sqlite3

import msgspec
import numpy as np

from ..tasks.ships.chips import MODALITIES
from .distance import Asymmetry, Fitted

BATCH = 1024  # rows read at a time


class Index:
    def __init__(self, width: int) -> None:
        self._room = np.zeros((0, width), np.float32)
        self._about: tuple[str | None, str] | None = None
        self._last: tuple[str] | None = None
        self.numbers, self.modalities, self._doubts = np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        self.fitted: Fitted | None = None
        self._asymmetry: Asymmetry | None = None

    def refresh(self, database: sqlite3.Connection) -> None:
        """Reads only the rows that are new, unless others have changed or this is another file."""
        about = database.execute("SELECT distance, revision FROM about").fetchone()
        if about != self._about or self._last_row(database) != self._last:
            self.__init__(self._room.shape[1])
            self._about, self.fitted = about, about[0] and msgspec.json.decode(about[0], type=Fitted)
            self._asymmetry = self.fitted and Asymmetry(**{k: np.float32(v) for k, v in self.fitted.parts.items()})
        known, last = len(self.numbers), int(self.numbers.max(initial=0))
        newest = database.execute("SELECT coalesce(max(number), 0) FROM chips").fetchone()[0]
        if newest <= last:
            return
        if (most := known + newest - last) > len(self._room):  # room that is never written takes no memory
            self._room, held = np.empty((most + most // 2, self._room.shape[1]), np.float32), self._room[:known]
            self._room[:known] = held
        rows, end = database.execute("SELECT number, modality, embedding FROM chips WHERE number > ?", [last]), known
        numbers, modalities = [self.numbers], [self.modalities]
        while batch := rows.fetchmany(BATCH):
            found, kinds, embeddings = zip(*batch, strict=True)
            self._room[end : (end := end + len(batch))].ravel()[:] = np.frombuffer(b"".join(embeddings), "<f4")
            numbers.append(np.array(found))
            modalities.append(np.array([MODALITIES.index(kind) for kind in kinds]))
        self.numbers, self.modalities = np.concatenate(numbers), np.concatenate(modalities)
        self._last = self._last_row(database)
        if self._asymmetry:
            self._doubts = np.append(
                self._doubts, self._asymmetry.doubts(self._room[known:end], self.modalities[known:])
            )

    def _last_row(self, database: sqlite3.Connection) -> tuple[str] | None:
        last = int(self.numbers[-1]) if len(self.numbers) else 0
        return database.execute("SELECT digest FROM chips WHERE number = ?", [last]).fetchone()

    def distances(self, embedding: np.ndarray, modality: int, asymmetric: bool) -> np.ndarray:
        """Squared Euclidean, between vectors of unit length."""
        plain = (2 - 2 * (self._room[: len(self.numbers)] @ embedding)).clip(0)
        if not (asymmetric and self._asymmetry):
            return plain
        query = self._asymmetry.doubts(embedding, modality), modality
        return self._asymmetry(plain, query, (self._doubts, self.modalities))
