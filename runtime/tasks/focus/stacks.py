"""Which photos in a folder belong to one stack."""

import re
from collections import defaultdict
from pathlib import Path

from ...progress import log
from ...sources import LETTERED


def find_stacks(files: list[Path]) -> list[tuple[Path, ...]]:
    """In each folder, the photos whose names differ in a last letter; or else in a number; or else all."""
    folders, stacks = defaultdict(list), []
    for file in files:
        folders[file.parent].append(file)
    for photos in folders.values():
        lettered, others = lettered_stacks(photos)
        if lettered and others:
            log.warning("Leaving out %d images that are in no lettered stack, such as %s.", len(others), others[0])
        stacks += lettered or _numbered_stacks(others)
    return stacks


def _numbered_stacks(photos: list[Path]) -> list[tuple[Path, ...]]:
    groups = defaultdict(list)
    for photo in (photos := sorted(photos, key=_by_number)):
        groups[re.sub(r"\d+$|(?<=[a-z\d])[A-Z]$", "", photo.stem).casefold(), photo.suffix.casefold()].append(photo)
    if all(len(group) > 1 for group in groups.values()):
        return [tuple(group) for group in groups.values()]
    log.warning("Taking all %d images in %s as one stack.", len(photos), photos[0].parent)
    return [tuple(photos)]


def lettered_stacks(files: list[Path]) -> tuple[list[tuple[Path, ...]], list[Path]]:
    """The stacks, and the files that are in none."""
    groups = defaultdict(list)
    for file in sorted(files, key=lambda file: file.name.casefold()):
        if found := LETTERED.fullmatch(file.stem.casefold()):
            groups[file.parent, found[1], file.suffix.casefold()].append(file)
    stacks = sorted(tuple(group) for group in groups.values() if len({file.stem.casefold() for file in group}) > 1)
    taken = {file for stack in stacks for file in stack}
    return stacks, [file for file in files if file not in taken]


def _by_number(file: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name.casefold())]
