"""What runs on a board before Alight is there. It needs only the standard library, of Python 3.8 or later.

That is older than the runtime supports, so that an old board can be told so.
"""

from __future__ import annotations

from typing import Any, BinaryIO, Protocol

Job = Any  # as `deploy.job` describes it


class Refused(Exception):
    """With a message for the user."""


class Supplier(Protocol):
    """Where files come from, and where messages go: the host, or a folder in the root file system."""

    def say(self, message: str) -> None: ...

    def fetch(self, digest: str, file: BinaryIO) -> None: ...
