"""Reads box labels in the YOLO layout: a text file for each image, and the classes' names in data.yaml."""

import functools
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..runtime.errors import AlightError
from ..runtime.files import read_text
from ..runtime.progress import log
from .splits import PARTS, descriptions, read_yaml


class Objects(NamedTuple):
    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2, as shares of the image's width and height
    classes: np.ndarray


def read_names(folder: Path) -> tuple[Path, list[str]] | None:
    """From a YAML file with `names`, or a classes.txt: in this folder, or in the root of the set that it is part of."""
    if folder.is_file():
        return folder, _names(folder)
    folder = folder.absolute()
    roots = [
        folder,
        *(part.parent for part in takewhile(lambda p: p.name.casefold() in PARTS, [folder, folder.parent])),
    ]
    for root in roots:
        named = descriptions(root)
        for pattern in ("classes.txt", "labels/classes.txt", "labels/*/classes.txt", "*/labels/classes.txt"):
            named = named or sorted(root.glob(pattern))
        if len({tuple(_names(path)) for path in named}) > 1:
            raise AlightError(f"{' and '.join(map(str, named))} name other classes. Keep one of them.")
        if named:
            return named[0], _names(named[0])
    return None


def read_objects(folder: Path, images: list[Path], classes: list[str]) -> dict[Path, Objects]:
    """Numbered as in `classes`, whichever order the data set has them in. Empty if no image has a label file."""
    listing = functools.cache(_listing)
    files = {}
    for image in images:
        name, folders = f"{image.stem}.txt", map(listing, _label_folders(image, listing))
        files[image] = next(filter(None, (held.get(name) or held.get(name.casefold()) for held in folders)), None)
    if not any(files.values()):
        return {}
    if missing := [image for image, file in files.items() if file is None]:
        log.warning("%d images have no label file, and so count as empty, such as %s.", len(missing), missing[0])
    source, names = read_names(folder) or (None, classes)
    known = {name.casefold(): index for index, name in enumerate(classes)}
    if unknown := [name for name in names if name.casefold() not in known]:
        raise AlightError(f"{source} has the class {unknown[0]!r}, and this model knows only: {', '.join(classes)}.")
    order = np.array([known[name.casefold()] for name in names])
    found = {image: _objects(file, names) for image, file in files.items()}
    return {image: Objects(boxes, order[kinds]) for image, (boxes, kinds) in found.items()}


def _listing(folder: Path) -> dict[str, Path]:
    """By name, and by the name in lower case where no file has exactly that."""
    exact = {path.name: path for path in folder.iterdir()} if folder.is_dir() else {}
    return {name.casefold(): path for name, path in exact.items()} | exact


def _label_folders(image: Path, listing: Callable[[Path], dict[str, Path]]) -> list[Path]:
    """Where "labels" stands in place of the last "images", or else beside the image."""
    folder = image.absolute().parent
    images = next((path for path in (folder, *folder.parents) if path.name.casefold() == "images"), None)
    labels = images and listing(images.parent).get("labels")
    return [labels / folder.relative_to(images), folder] if images and labels else [folder]


def _names(path: Path) -> list[str]:
    if path.suffix.lower() == ".txt":
        names = [line for line in read_text(path).splitlines() if line.strip()]
    else:
        try:
            names = read_yaml(path)["names"]
            names = [names[str(index)] for index in range(len(names))] if isinstance(names, dict) else names
        except (KeyError, TypeError) as error:
            raise AlightError(f"{path} must give `names`: a list, or a map from 0, 1 and so on.") from error
    if not (names and isinstance(names, list) and all(isinstance(name, str) and name.strip() for name in names)):
        raise AlightError(f"{path} names no classes.")
    if len({name.strip().casefold() for name in names}) < len(names):
        raise AlightError(f"{path} names a class twice.")
    return [name.strip() for name in names]


def _objects(path: Path | None, names: list[str]) -> Objects:
    rows = []
    for number, line in enumerate(read_text(path).splitlines() if path else [], 1):
        try:
            rows += [_row(line.split(), names)] if line.strip() else []
        except ValueError as error:
            raise AlightError(f"{path}, line {number}: {error}.") from error
    table = np.array(list(dict.fromkeys(rows)), np.float32).reshape(-1, 5)  # a repeated row is one object
    return Objects(table[:, 1:].clip(0, 1), table[:, 0].astype(int))


def _row(words: list[str], names: list[str]) -> tuple[float, ...]:
    """A class, then a centre and a size, or the corners of a polygon."""
    kind, *values = map(float, words)
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"a row is a class and four numbers, or a polygon, and this one has {len(words)} numbers")
    if kind not in range(len(names)):
        raise ValueError(
            f"there is no class {words[0]}; they run from 0 ({names[0]}) to {len(names) - 1} ({names[-1]})"
        )
    if not all(-0.01 <= value <= 1.01 for value in values):
        raise ValueError("positions and sizes are shares of the image, from 0 to 1, and not pixels")
    xs, ys = values[::2], values[1::2]
    if len(values) == 4:
        xs, ys = ([centre - size / 2, centre + size / 2] for centre, size in (xs, ys))
    if not (min(xs) < max(xs) and min(ys) < max(ys)):
        raise ValueError("the box has no width or no height")
    return kind, min(xs), min(ys), max(xs), max(ys)
