"""A gallery's file: an SQLite database, so that an addition is either whole or absent, and readers need not wait."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ..errors import AlightError
from .distance import Fitted

FORMAT, APPLICATION = 1, int.from_bytes(b"ALGT", "big")
PATIENCE = 30  # seconds to wait for another writer
SCHEMA = [
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE about (weights TEXT NOT NULL, distance TEXT, revision BLOB NOT NULL DEFAULT (randomblob(8)))",
    """CREATE TABLE chips (number INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT UNIQUE NOT NULL, name TEXT NOT NULL,
        ship TEXT, modality TEXT NOT NULL, embedding BLOB NOT NULL, facts BLOB)""",
    "CREATE TABLE pictures (number INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)",
]
UPSERT = """INSERT INTO chips VALUES (NULL, :digest, 'array', NULL, :modality, :embedding, :facts)
    ON CONFLICT (digest) DO UPDATE SET modality = :modality, embedding = :embedding, facts = :facts"""
NAMING = """UPDATE chips SET name = coalesce(:name, name), ship = coalesce(:ship, ship) WHERE digest = :digest
    RETURNING number, name, ship, modality"""
REVISE = "UPDATE about SET revision = randomblob(8)"  # tells open galleries that more than an addition happened


class Entry(NamedTuple):
    number: int  # never used twice
    name: str
    ship: str | None
    modality: str


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def create(self, weights: str) -> None:
        """Unless it exists. An empty file is one whose making was interrupted."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._connected("rwc", "IMMEDIATE") as database:
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO about (weights) VALUES (?)", [weights])

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise AlightError(f"There is no gallery at {self.path}.")
        with self._connected("rw", "IMMEDIATE" if writing else "") as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
                raise AlightError(f"{self.path} is not a gallery, so it stays as it is.")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise AlightError(
                    f"{self.path} has format {version}, and this Alight reads up to {FORMAT}: upgrade it."
                )
            yield database

    def entries(self) -> list[Entry]:
        with self.transaction() as database:
            return [Entry(*row) for row in database.execute("SELECT number, name, ship, modality FROM chips")]

    def embeddings(self, numbers: list[int]) -> np.ndarray:
        with self.transaction() as database:
            rows = (database.execute("SELECT embedding FROM chips WHERE number = ?", [n]).fetchone() for n in numbers)
            return np.array([np.frombuffer(row[0], "<f4") for row in rows])

    def remove(self, numbers: list[int]) -> None:
        """All of them, or none."""
        with self.transaction(writing=True) as database:
            for number in map(str, dict.fromkeys(numbers)):
                if not database.execute("DELETE FROM chips WHERE number = ?", [number]).rowcount:
                    raise AlightError(f"{self.path} has no chip with the number {number}.")
                database.execute("DELETE FROM pictures WHERE number = ?", [number])
            database.execute(REVISE)

    def keep_distance(self, fitted: Fitted) -> None:
        with self.transaction(writing=True) as database:
            database.execute("UPDATE about SET distance = ?", [msgspec.json.encode(fitted).decode()])

    @contextmanager
    def _connected(self, mode: str, lock: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, PATIENCE, uri=True)) as database, database:
                database.execute("PRAGMA page_size = 32768")  # for a new file: ten embeddings to a page
                database.execute(f"BEGIN {lock}")
                yield database
        except sqlite3.Error as error:
            raise AlightError(f"Cannot use {self.path} as a gallery: {error}.") from error
