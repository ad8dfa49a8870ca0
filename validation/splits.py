"""Which samples are for training, validation and testing: by their folders, or as the set's YAML file says."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from ..runtime.errors import AlightError
from ..runtime.files import read_text
from ..runtime.progress import log

NAMES = {  # of folders
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "query", "bounding_box_test"), "test"),
}
PARTS = {"images", "train", "val", "valid", "validation", "test"}  # the folders within a data set
SPLITS = ("train", "val", "test")


def descriptions(root: Path) -> list[Path]:
    """Its data.yaml, or else the YAML files that name classes."""
    files = [path for path in sorted(root.glob("[!.]*")) if path.suffix.lower() in (".yaml", ".yml") and path.is_file()]
    named = [path for path in files if path.stem.casefold() == "data"]
    return named or [path for path in files if re.search(r"^names *:", read_text(path), re.MULTILINE)]


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), yaml.BaseLoader)  # which leaves a class called "no" as text
    except yaml.YAMLError as error:
        raise AlightError(f"{path} is not valid YAML: {error}") from error


def root_of(description: Path) -> Path:
    """Its own folder if the images are there, and else the one that its `path` leads to."""
    entries = read_yaml(description)
    stated = entries.get("path") if isinstance(entries, dict) else None
    elsewhere = description.parent / stated if isinstance(stated, str) else description.parent
    return elsewhere if elsewhere.is_dir() and not _listed(description.parent, description) else description.parent


def find_splits(folder: Path, files: list[Path], description: Path | None) -> dict[Path, str]:
    """A file that the description leaves out has none."""
    listed = _listed(folder, description) if description else {}
    if not listed:
        if description:
            log.info("%s lists no training and validation images here, so folders' names give the split.", description)
        folders = {file: file.relative_to(folder).parent.parts for file in files}
        named = split_folders(folders.values())  # the first counts: a later one may be a class called "valid"
        return {
            file: next((named[part] for part in parts if part in named), "train") for file, parts in folders.items()
        }
    found = {}
    for file in files:
        path = Path(os.path.abspath(file))  # noqa: PTH100 (a linked photo belongs where its link is)
        if split := next((listed[place] for place in (path, *path.parents) if place in listed), None):
            found[file] = split
    if left := [file for file in files if file not in found]:
        log.warning("%d images are in no split of %s, and are left out, such as %s.", len(left), description, left[0])
    return found


def split_folders(paths: Iterable[tuple[str, ...]]) -> dict[str, str]:
    """The split of each folder that names one. `seg_test` does beside `seg_train`, and `crash_test` is a class."""
    names = {part: part.casefold() for parts in paths for part in parts}
    endings = {
        part: found
        for part, name in names.items()
        if (found := re.fullmatch(r"(.+)[-_](\w+?)", name)) and found[2] in NAMES
    }
    stems = Counter(found[1] for found in endings.values())
    paired = {part: NAMES[found[2]] for part, found in endings.items() if stems[found[1]] > 1}
    return paired | {part: NAMES[name] for part, name in names.items() if name in NAMES}


def _listed(root: Path, description: Path) -> dict[Path, str]:
    """The split of each folder or file that it lists. Empty unless its training and validation images are here."""
    entries, listed = read_yaml(description), {}
    for split in reversed(SPLITS if isinstance(entries, dict) else ()):  # what is trained on is never held out
        entry = entries.get(split) or []
        places = [_found(root, str(item)) for item in (entry if isinstance(entry, list) else [entry])]
        if split != "test" and not (places and all(places)):
            return {}
        for place in filter(None, places):
            listed |= dict.fromkeys([place] if place.is_dir() else _images_in(place, root), split)
    return listed


def _images_in(listing: Path, root: Path) -> list[Path]:
    lines = [line.strip() for line in read_text(listing).splitlines() if line.strip()]
    found = {line: _found(listing.parent, line) or _found(root, line) for line in lines}
    if absent := [line for line, path in found.items() if path is None]:
        log.warning("%s lists %d images that are not here, such as %s.", listing, len(absent), absent[0])
    return [path for path in found.values() if path]


def _found(base: Path, written: str) -> Path | None:
    """The longest ending of a path that is here: Roboflow's start with a stray "..", others on another machine."""
    parts = [part for part in PureWindowsPath(written).parts if part not in ("..", PureWindowsPath(written).anchor)]
    places = (Path(os.path.abspath(base.joinpath(*parts[start:]))) for start in range(max(len(parts), 1)))  # noqa: PTH100
    return next((place for place in places if place.exists()), None)
