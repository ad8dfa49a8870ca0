"""Arguments that several commands share."""

import inspect
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `alight export` wrote.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Threads = Annotated[int | None, Option(help="Default: the cores at hand, four at most.")]
Weights = Annotated[Path | None, Option(help="A file of weights, or a folder of them.")]
Original = Annotated[str | None, Option(help="The file.py:function that the bundle was exported from.")]
OwnMetric = Annotated[str | None, Option(help="Your own file.py:function(result, reference, path), from 0 to 1.")]
On = Annotated[str | None, Option(metavar="HOST", help="Do it on this board, which is reached by ssh.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A task setting, as max_hands=1.")]


def sides(size: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)(?:[xX×](\d+))?", size)):
        raise BadParameter("--size is a side, or a width and a height, as in 320 or 640x384.")
    return int(found[1]), int(found[2] or found[1])


def numbers(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.strip("[]()").replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"{text!r} is no list of numbers, such as 0.485,0.456,0.406.") from None


def parsed(settings: list[str] | None, taker: Callable[..., Any]) -> dict[str, Any]:
    """Numbers, true and false; anything else stays a word. None is an argument that `taker` has of its own."""
    found = {}
    for name, _, value in (setting.partition("=") for setting in settings or ()):
        if not value or (name := name.replace("-", "_")) in inspect.signature(taker).parameters:
            raise BadParameter(f"{name} is not a setting with a value, as in --set max_hands=1.")
        try:
            found[name] = json.loads(value.lower())
        except ValueError:
            found[name] = value.lower()
    return found
