"""Does one job through the Python API, in a fresh process, and prints its seconds. Imports and `load` are left out."""

import sys
import time
from collections.abc import Callable
from typing import Any

from ..harness import alight


def prepared(command: str, *words: str) -> Callable[[], Any]:
    """The same job as the command with these words."""
    count = next((index for index, word in enumerate(words) if word.startswith("--")), len(words))
    options = {
        name.removeprefix("--"): value for name, value in zip(words[count::2], words[count + 1 :: 2], strict=True)
    }
    load, (first, *rest) = alight("runtime").load, words[:count]
    if command in ("export", "validate"):
        function = getattr(alight("export" if command == "export" else "validation"), command)
        alight("models.spec")  # and so torch
        return lambda: function(first, **options)
    if command == "load":
        return lambda: load(first)
    if command == "gallery":
        gallery = alight("runtime.gallery").Gallery(rest[1], load(rest[0]))
        gallery.search(rest[2])  # the first reads the file
        return lambda: gallery.search(rest[2])
    model, run = load(first), alight("runtime.run").run
    return lambda: sum(1 for _ in run(model, rest, **options))


if __name__ == "__main__":
    job, began = prepared(*sys.argv[1:]), time.perf_counter()
    job()
    print(f"\n{time.perf_counter() - began}")
