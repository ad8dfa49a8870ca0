"""Reads keypoint labels in COCO's JSON format."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import msgspec
import numpy as np

from ..runtime.errors import AlightError
from ..runtime.images import find_files
from ..runtime.progress import log


class Instance(NamedTuple):
    points: np.ndarray  # (n, 2), NaN where a point has no label
    diagonal: float

    @classmethod
    def around(cls, points: np.ndarray) -> "Instance":
        return cls(points, max(float(np.linalg.norm(np.nanmax(points, 0) - np.nanmin(points, 0))), 1.0))

    def distance(self, points: np.ndarray) -> float:
        """The mean over the points that have a label."""
        return float(np.linalg.norm(points - self.points, axis=1)[~np.isnan(self.points[:, 0])].mean())


class _Image(msgspec.Struct):
    id: int | str
    file_name: str


class _Annotation(msgspec.Struct):
    image_id: int | str
    keypoints: list[float] = []
    bbox: list[float] | None = None


class _Labels(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]


def read_keypoints(folder: Path, files: list[Path], count: int) -> dict[Path, list[Instance]]:
    """The labels of those `files` that have any, from every COCO file in the folder."""
    by_name, labels = defaultdict(list), {}
    for file in files:
        by_name[file.name.casefold()].append(file)
    for path in find_files(folder, {".json"}):
        found = _read(path)
        if found is None:
            log.info("%s holds no COCO labels, and is left out.", path)
            continue
        images, instances = {image.id: image.file_name for image in found.images}, defaultdict(list)
        for annotation in found.annotations:
            if instance := _instance(annotation, count, path):
                instances[annotation.image_id].append(instance)
        located = {key: _locate(images.get(key, ""), by_name, path) for key in instances}
        if absent := [key for key, file in located.items() if file is None]:
            log.warning("%s labels %d images that are not here, such as %s.", path, len(absent), images.get(absent[0]))
        labels |= {file: instances[key] for key, file in located.items() if file}
    return labels


def _read(path: Path) -> _Labels | None:
    try:
        text = path.read_text("utf-8-sig")
        document = msgspec.json.decode(text) if '"annotations"' in text or '"images"' in text else None
        is_coco = isinstance(document, dict) and "annotations" in document
        return msgspec.convert(document, _Labels) if is_coco else None
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise AlightError(f"Cannot read the labels {path}: {error}.") from error


def _instance(annotation: _Annotation, count: int, path: Path) -> Instance | None:
    if len(annotation.keypoints) not in (0, 3 * count):
        raise AlightError(f"{path} has {len(annotation.keypoints) / 3:g} keypoints to an object, not {count}.")
    rows = np.reshape(annotation.keypoints, (-1, 3))
    if not (rows[:, 2] > 0).any():
        return None
    points = np.where(rows[:, 2:] > 0, rows[:, :2], np.nan)
    diagonal = float(np.linalg.norm((annotation.bbox or [])[2:4]))
    return Instance(points, diagonal) if diagonal else Instance.around(points)


def _locate(name: str, by_name: dict[str, list[Path]], labels: Path) -> Path | None:
    """The file of that name, in any letter case; of several, the one that the path in the labels leads to."""
    written = PureWindowsPath(name)  # which reads both separators
    fitting = by_name.get(written.name.casefold(), [])
    if len(fitting) > 1:
        beside = [file for file in fitting if file == labels.parent / written.as_posix()]
        fitting = beside or [
            file for file in fitting if PureWindowsPath(file).parts[-len(written.parts) :] == written.parts
        ]
        if len(fitting) != 1:
            raise AlightError(f"{labels} labels {name}, and more than one image here has that name.")
    return fitting[0] if fitting else None
