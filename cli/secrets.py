"""Keeps a password on the command line out of every message, wherever it was misplaced."""

from pathlib import Path
from typing import Any, TextIO


class Discreet:
    """A stream that shows each of these arguments without its secrets."""

    def __init__(self, stream: TextIO, arguments: list[str]) -> None:
        from ..runtime.video import without_secrets

        forms = (form for argument in arguments for form in (argument, str(Path(argument))))
        self._stream, self._shown = stream, {form: without_secrets(form) for form in forms}

    def write(self, text: str) -> int:
        for given, shown in self._shown.items():
            text = text.replace(given, shown)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # or a library would write past this
            raise AttributeError(name)
        return getattr(self._stream, name)
