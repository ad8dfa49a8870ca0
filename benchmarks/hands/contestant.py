"""One contestant in a process of its own, which for MediaPipe has another environment and NumPy 1.

Reads pickles from standard input: its settings, then lists of frames. Answers each list with a line of JSON.
"""

import json
import pickle
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np


class Pipeline(NamedTuple):
    run: Callable[[np.ndarray], Any]  # timed
    pixels: Callable[[Any, np.ndarray], list]  # from its result and the frame to (hands, 21, 2)


def mediapipe(max_hands: int, tracking: bool) -> Pipeline:
    solution = import_module("mediapipe").solutions.hands
    model = solution.Hands(static_image_mode=not tracking, max_num_hands=max_hands, model_complexity=1)

    def pixels(result: Any, frame: np.ndarray) -> list:
        height, width = frame.shape[:2]
        hands = result.multi_hand_landmarks or []
        return [[(point.x * width, point.y * height) for point in hand.landmark] for hand in hands]

    return Pipeline(model.process, pixels)


def alight(max_hands: int, tracking: bool, bundle: str, precision: str | None) -> Pipeline:
    model = import_module("alight.runtime").load(bundle, threads=1, precision=precision, max_hands=max_hands)
    tracker = model.task.tracker() if tracking else None
    return Pipeline(lambda frame: model.answer([frame], tracker), lambda hands, _: hands.landmarks[..., :2].tolist())


def answer(pipeline: Pipeline, shape: tuple[int, ...], content: bytes) -> tuple[float, list]:
    frame = np.frombuffer(content, np.uint8).reshape(shape).copy()  # as fresh in the cache as a decoder leaves it
    frame.flags.writeable = False  # which spares MediaPipe a copy
    began = time.perf_counter()
    result = pipeline.run(frame)
    return (time.perf_counter() - began) * 1e3, pipeline.pixels(result, frame)


def main() -> None:
    requests = sys.stdin.buffer
    settings = pickle.load(requests)
    pipeline = (alight if "bundle" in settings else mediapipe)(**settings)
    while requests.peek():  # pyright: ignore[reportAttributeAccessIssue]
        print(json.dumps([answer(pipeline, *frame) for frame in pickle.load(requests)]), flush=True)


if __name__ == "__main__":
    main()
