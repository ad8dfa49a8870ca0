"""Where the time of one call goes."""

from time import perf_counter
from typing import Literal, get_args

Stage = Literal["preprocess", "inference", "postprocess"]


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds: dict[str, float] = dict.fromkeys(get_args(Stage), 0.0)
        self._last = perf_counter()

    def lap(self, stage: Stage) -> None:
        """Charge the time since the previous lap to `stage`."""
        now = perf_counter()
        self.milliseconds[stage] += (now - self._last) * 1e3
        self._last = now
