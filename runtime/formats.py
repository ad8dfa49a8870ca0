"""Reading and writing the versioned JSON documents that users store: manifests, plans and reports."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import AlightError

Document = TypeVar("Document", bound=msgspec.Struct)


class _Header(msgspec.Struct):
    format: int


def read_document(path: Path, kind: type[Document], newest: int) -> Document:
    what = kind.__name__.lower()
    try:
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if version > newest:
            raise AlightError(f"{path} has format {version}, and this Alight reads up to {newest}: upgrade Alight.")
        return msgspec.json.decode(text, type=kind)
    except OSError as error:
        raise AlightError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = re.sub(r"byte (\d+)\)", lambda at: f"line {_line(path, int(at[1]))})", str(error))
        raise AlightError(f"{path} is damaged or is not a {what}: {cause}.") from error


def _line(path: Path, offset: int) -> int:
    return path.read_text("utf-8-sig").encode()[:offset].count(b"\n") + 1


def encode_document(document: object) -> bytes:
    """Indented JSON, with each list of numbers on one line."""
    indented = msgspec.json.format(msgspec.json.encode(document))
    return re.sub(rb"\[\n[-+.,\deE\s]+\]", lambda found: b"".join(found[0].split()), indented) + b"\n"
