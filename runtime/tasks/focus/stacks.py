"""Which photos in a folder belong to one stack."""

import re
from collections import defaultdict
from pathlib import Path

from ...progress import log

LETTERED = re.compile(r"(.+)[-_ ][a-z]")  # bee-A.jpg, bee-B.jpg


def find_stacks(files: list[Path]) -> list[tuple[Path, ...]]:
    """In each folder, the photos whose names differ in a last letter; or else all of them, by their numbers."""
    folders, stacks = defaultdict(list), []
    for file in files:
        folders[file.parent].append(file)
    for photos in folders.values():
        lettered, others = lettered_stacks(photos)
        if lettered and others:
            log.warning("Leaving out %d images that are in no lettered stack, such as %s.", len(others), others[0])
        stacks += lettered or [tuple(sorted(others, key=_by_number))]
    return stacks


def lettered_stacks(files: list[Path]) -> tuple[list[tuple[Path, ...]], list[Path]]:
    """The stacks, and the files that are in none."""
    groups = defaultdict(list)
    for file in sorted(files, key=lambda file: file.name.casefold()):
        if found := LETTERED.fullmatch(file.stem.casefold()):
            groups[file.parent, found[1]].append(file)
    stacks = sorted(tuple(group) for group in groups.values() if len({file.stem.casefold() for file in group}) > 1)
    taken = {file for stack in stacks for file in stack}
    return stacks, [file for file in files if file not in taken]


def _by_number(file: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name.casefold())]
