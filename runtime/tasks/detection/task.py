"""The detection pipeline, on a whole picture or also on its tiles."""

from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np

from ...backends import Sessions
from ...errors import AlightError
from ...timing import Stopwatch
from .. import Inputs, Result, Task
from . import tiles
from .boxes import Boxes, cells, decode, suppress
from .drawing import draw_boxes
from .letterbox import letterbox

MIN_SCORE = 0.25


@dataclass(eq=False)
class Detections(Result):
    """Best first."""

    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2
    scores: np.ndarray  # (n,)
    classes: np.ndarray  # (n,): indices into `names`
    names: list[str] = field(kw_only=True)
    image_size: tuple[int, int] = field(kw_only=True)  # width, height

    def __len__(self) -> int:
        return len(self.scores)

    def above(self, min_score: float) -> Boxes:
        return Boxes(self.boxes, self.scores, self.classes).at(self.scores >= min_score)


class DetectionTask(Task[Detections]):
    def __init__(
        self,
        sessions: Sessions,
        size: list[int],
        classes: list[str],
        min_score: float = MIN_SCORE,
        max_overlap: float = 0.5,
        tile: int = 0,
    ) -> None:
        """`size` is the network's width and height. `tile` is a tile's width in the picture's pixels, or 0 for none."""
        super().__init__(sessions)
        for name, value in (("min_score", min_score), ("max_overlap", max_overlap)):
            if not isinstance(value, Real) or not 0 < value < 1:
                raise AlightError(f"{name} must lie between 0 and 1, not {value!r}.")
        self.width, self.height = size
        if not isinstance(tile, Integral) or (tile and tile < self.width // 2):
            raise AlightError(f"tile must be 0, or a width in pixels from {self.width // 2} up, not {tile!r}.")
        self.classes, self.min_score, self.max_overlap, self.tile = classes, min_score, max_overlap, tile
        self._cells = cells(*size)

    def run(self, inputs: Inputs, clock: Stopwatch) -> Detections:
        (image,) = inputs
        found = self._look(image, clock)
        if self.tile:
            found = self._with_tiles(found, image, clock)
        boxes, size = found.boxes.astype(np.float32), (image.shape[1], image.shape[0])
        return Detections(boxes, found.scores, found.classes, names=list(self.classes), image_size=size)

    def draw(self, inputs: Inputs, result: Detections) -> np.ndarray:
        return draw_boxes(inputs[0], result.above(self.min_score), result.names)

    def _look(self, image: np.ndarray, clock: Stopwatch) -> Boxes:
        view = letterbox(image, self.width, self.height)
        answer = self.infer("detector", {"image": view.pixels}, clock)
        found = decode(answer["logits"][0], answer["sides"][0], self._cells, self.min_score)
        boxes = view.to_picture(found.boxes).clip(0, image.shape[1::-1] * 2)
        found = suppress(found._replace(boxes=boxes).at((boxes[:, 2:] - boxes[:, :2]).min(1) > 0), self.max_overlap)
        clock.lap("postprocess")
        return found

    def _with_tiles(self, overview: Boxes, image: np.ndarray, clock: Stopwatch) -> Boxes:
        height, width = image.shape[:2]
        whole, fragments = [overview], [overview.at(np.zeros(0, int))]
        for window in tiles.windows(width, height, (self.tile, round(self.tile * self.height / self.width))):
            x1, y1, x2, y2 = window
            found = self._look(image[y1:y2, x1:x2], clock)
            found = found._replace(boxes=found.boxes + window[[0, 1, 0, 1]])
            cut = tiles.is_cut(found.boxes, window, width, height)
            whole.append(found.at(~cut))
            fragments.append(found.at(cut))
        return tiles.merge(Boxes.joined(*whole), Boxes.joined(*fragments), self.max_overlap)
