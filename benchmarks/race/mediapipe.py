"""MediaPipe's hand pipeline with its full model. In an environment of its own, its process times itself."""

import json
import pickle
import sys
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from ..harness import alight, start
from ..peers import python_for

REQUIREMENTS = ["mediapipe==0.10.21"]


def hands(tracking: bool, max_hands: int = 2) -> Callable[[Sequence[np.ndarray]], tuple[float, Any]]:
    process = start(python_for("mediapipe", REQUIREMENTS), __name__, int(tracking), max_hands)

    def run(inputs: Sequence[np.ndarray]) -> tuple[float, Any]:
        assert process.stdin and process.stdout
        pickle.dump((inputs[0].shape, inputs[0].tobytes()), process.stdin)  # NumPy 1 cannot read NumPy 2's arrays
        process.stdin.flush()
        milliseconds, points = json.loads(process.stdout.readline())
        landmarks = np.reshape(points, (-1, 21, 3)) * [*inputs[0].shape[1::-1], 1]
        return milliseconds, alight("runtime.tasks.hands").Hands(landmarks, *np.ones((2, len(landmarks))))

    return run


def serve(tracking: str, max_hands: str) -> None:
    solution = import_module("mediapipe").solutions.hands
    model = solution.Hands(static_image_mode=tracking == "0", max_num_hands=int(max_hands), model_complexity=1)
    while sys.stdin.buffer.peek():  # pyright: ignore[reportAttributeAccessIssue]
        shape, content = pickle.load(sys.stdin.buffer)
        frame, began = np.frombuffer(content, np.uint8).reshape(shape), time.perf_counter()  # read-only spares a copy
        found = model.process(frame).multi_hand_landmarks or []
        milliseconds = (time.perf_counter() - began) * 1e3
        print(json.dumps([milliseconds, [[(p.x, p.y, p.z) for p in hand.landmark] for hand in found]]), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
