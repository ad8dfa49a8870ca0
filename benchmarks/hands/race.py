"""Feeds the same frames to every contestant. They take short turns, so that all meet the same noise."""

import json
import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen
from typing import Any, NamedTuple

import numpy as np

from ..harness import start
from . import contestant

ROUNDS = 3
TURN_FRAMES = 25


class Entrant(NamedTuple):
    name: str
    python: str | Path
    settings: dict[str, Any]


class Outcome(NamedTuple):
    milliseconds: float  # the mean of all frames and rounds
    hands: list[np.ndarray]  # (n, 21, 2) for each frame


def race(entrants: Sequence[Entrant], frames: Sequence[np.ndarray], **settings: Any) -> list[Outcome]:
    with ExitStack() as stack:
        processes = [stack.enter_context(start(entrant.python, contestant.__name__)) for entrant in entrants]
        for process, entrant in zip(processes, entrants, strict=True):
            _send(process, entrant.settings | settings)
        answers: list[list] = [[] for _ in entrants]
        for _ in range(ROUNDS):
            for process in processes:  # a black frame warms each up, and makes it forget the last round's hands
                _ask(process, [np.zeros_like(frames[0])])
            for first in range(0, len(frames), TURN_FRAMES):
                for own, process in zip(answers, processes, strict=True):
                    own += _ask(process, frames[first : first + TURN_FRAMES])
    return [_outcome(own, len(frames)) for own in answers]


def _outcome(answers: list, frame_count: int) -> Outcome:
    times, hands = zip(*answers, strict=True)
    return Outcome(float(np.mean(times)), [np.reshape(found, (-1, 21, 2)) for found in hands[:frame_count]])


def _send(process: Popen[bytes], request: object) -> None:
    assert process.stdin
    pickle.dump(request, process.stdin)
    process.stdin.flush()


def _ask(process: Popen[bytes], frames: Sequence[np.ndarray]) -> list:
    assert process.stdout
    _send(process, [(frame.shape, frame.tobytes()) for frame in frames])  # NumPy 1 cannot unpickle NumPy 2's arrays
    return json.loads(process.stdout.readline())
