"""Finds the pairs in a data set: files of one name in two folders that stand side by side."""

from collections import defaultdict
from pathlib import Path

from ...errors import AlightError

FOLDERS = [("a", "b"), ("before", "after"), ("pre", "post"), ("t1", "t2"), ("time1", "time2"), ("im1", "im2")]
DATES = {name: (names, date) for names in FOLDERS for date, name in enumerate(names)}


def find_pairs(files: list[Path]) -> list[tuple[Path, ...]]:
    """Files in other folders, such as labels, are not part of any."""
    found, folders = defaultdict(lambda: ([], [])), list(dict.fromkeys(file.parent for file in files))
    for file in files:
        if dated := DATES.get(file.parent.name.casefold()):
            found[file.parent.parent, dated[0], file.stem.casefold()][dated[1]].append(file)
    if not found and len(folders) == 2 and all(folder.name[:1].isdecimal() for folder in folders):  # 2019/ 2024/
        for file in files:
            found[file.stem.casefold()][folders.index(file.parent)].append(file)
    if not found:
        raise AlightError("There are no pairs: put the earlier images in A/ and the later ones, named alike, in B/.")
    for before, after in found.values():
        if not (before and after):
            raise AlightError(f"{(before or after)[0]} has no image of the same name for the other date.")
        if twins := before[1:] or after[1:]:
            raise AlightError(f"{twins[0]} shares its name with another image in its folder. Keep one.")
    return [(before, after) for (before,), (after,) in found.values()]
