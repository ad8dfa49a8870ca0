"""The hand pipeline, for stills and for streams."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...backends import Sessions
from ...checks import check_count, check_flag
from ...timing import Stopwatch
from .. import Inputs, Result, Task
from . import palms
from .drawing import draw_hands
from .regions import Region

MIN_SCORE = 0.5
SAME_HAND = 0.5  # intersection over union of two regions
DEPTH_UNIT = 0.4  # of the crop's side, in the landmark networks' z


@dataclass(eq=False)
class Hands(Result):
    landmarks: np.ndarray  # (n, 21, 3): x, y, and depth from the wrist, all in pixels
    scores: np.ndarray  # (n,): that this is a hand
    right: np.ndarray  # (n,): that it is a right hand

    def __len__(self) -> int:
        return len(self.scores)


class Hand(NamedTuple):
    landmarks: np.ndarray
    score: float
    right: float
    next_region: Region


class HandsTask(Task[Hands]):
    def __init__(
        self, sessions: Sessions, crop_size: int, max_hands: int = 2, search_every: int = 5, mirrored: bool = False
    ) -> None:
        super().__init__(sessions)
        check_count("max_hands", max_hands)
        check_count("search_every", search_every)
        check_flag("mirrored", mirrored)
        self.crop_size, self.max_hands, self.search_every, self.mirrored = crop_size, max_hands, search_every, mirrored

    def run(self, inputs: Inputs, clock: Stopwatch) -> Hands:
        return self.tracker()(inputs, clock)

    def tracker(self) -> "Tracker":
        return Tracker(self)

    def draw(self, inputs: Inputs, result: Hands) -> np.ndarray:
        return draw_hands(inputs[0], result.landmarks, result.right)

    def search(self, image: np.ndarray, clock: Stopwatch) -> Iterator[Region]:
        view = Region.around_image(image)
        found = self.infer("palm", {"image": view.crop(image, palms.SIZE, cv2.BORDER_CONSTANT)}, clock)
        return palms.hand_regions(found["logits"][0], found["boxes"][0], view)

    def measure(self, image: np.ndarray, region: Region, clock: Stopwatch) -> Hand:
        clock.lap("postprocess")
        found = self.infer("landmarks", {"image": region.crop(image, self.crop_size, cv2.BORDER_REPLICATE)}, clock)
        points, right = found["landmarks"][0], found["handedness"].item()
        landmarks = np.column_stack([region.to_image(points[:, :2]), points[:, 2] * (region.side / DEPTH_UNIT)])
        right = 1 - right if self.mirrored else right
        return Hand(landmarks, found["flag"].item(), right, Region.around_landmarks(landmarks))


class Tracker:
    """Follows known hands with the landmark network alone, and runs the costlier palm detector only when it must."""

    def __init__(self, task: HandsTask) -> None:
        self.task = task
        self.hands: list[Hand] = []
        self.shape: tuple[int, ...] = ()
        self.frames_since_search = 0

    def __call__(self, inputs: Inputs, clock: Stopwatch) -> Hands:
        (image,), task = inputs, self.task
        known = self.hands if image.shape == self.shape else []
        self.hands, self.shape = [], image.shape
        for hand in known:
            self._keep(task.measure(image, hand.next_region, clock))
        self.frames_since_search += 1
        lost = not self.hands or len(self.hands) < len(known)
        if len(self.hands) < task.max_hands and (lost or self.frames_since_search >= task.search_every):
            self._add_new_hands(image, clock)
        return Hands(
            np.array([hand.landmarks for hand in self.hands], np.float32).reshape(-1, 21, 3),
            np.array([hand.score for hand in self.hands], np.float32),
            np.array([hand.right for hand in self.hands], np.float32),
        )

    def _add_new_hands(self, image: np.ndarray, clock: Stopwatch) -> None:
        self.frames_since_search = 0
        for region in self.task.search(image, clock):
            if self._is_new(region):
                self._keep(self.task.measure(image, region, clock))
            if len(self.hands) == self.task.max_hands:
                break

    def _keep(self, hand: Hand) -> None:
        if hand.score > MIN_SCORE and self._is_new(hand.next_region):
            self.hands.append(hand)

    def _is_new(self, region: Region) -> bool:
        return all(region.overlap(hand.next_region) <= SAME_HAND for hand in self.hands)
