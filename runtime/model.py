"""A loaded bundle: the object that applications call."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from .backends import BACKENDS
from .bundle import Bundle, Variant
from .choice import Choice, candidates, choose, stored_calls, try_variant
from .errors import AlightError, CheckFailed
from .machine import thread_count
from .networks import open_variant
from .tasks import Inputs, Task, make_task
from .timing import Stopwatch
from .video import Frame, Outage, Video, VideoLike

GAP = 1.0  # seconds of dropped frames, over which nothing is tracked


@dataclass(frozen=True)
class Model:
    bundle: Bundle
    variant: Variant
    choice: Choice
    task: Task[Any]
    threads: int
    bgr: bool

    @property
    def backend(self) -> str:
        return BACKENDS[self.variant.target]

    @property
    def precision(self) -> str:
        return self.variant.precision

    def __call__(self, *inputs: Any) -> Any:
        return self.answer(inputs, bgr=self.bgr)

    def stream(
        self,
        frames: VideoLike | Iterable[Any],
        *,
        reconnect: bool = True,
        on_outage: Callable[[Outage], object] | None = None,
    ) -> Iterator[Any]:
        """A result for each frame of a video, camera, URL or iterable of images, tracking from one to the next.

        A live source serves its newest frame. If it is lost, `on_outage` is called and it is reconnected.
        """
        if isinstance(frames, (str, os.PathLike, int)):
            frames = Video(frames, reconnect)
        one_image = isinstance(frames, np.ndarray) and (frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4))
        if not isinstance(frames, Iterable) or (one_image and self.task.takes_video):
            raise AlightError("A stream is a video, a camera or a series of images. For one image, call the model.")
        if not isinstance(frames, Video):
            return self._stream_images(frames)

        def results() -> Iterator[Any]:
            for event, result in self.follow(frames):
                if isinstance(event, Frame):
                    yield result
                elif on_outage:
                    on_outage(event)

        return results()

    def follow(self, video: Video) -> Generator[tuple[Frame | Outage, Any], None, None]:
        """Each frame with its result, and each outage with None. Tracking starts afresh after a gap."""
        tracker = self.task.tracker()
        with closing(video.events()) as events:
            for event in events:
                if isinstance(event, Outage):
                    yield event, None
                    continue
                if event.outage or event.dropped > video.rate * GAP:
                    tracker = self.task.tracker()
                result = self.answer([event.pixels], tracker)
                result.frame, result.dropped, result.outage = event.number, event.dropped, event.outage
                yield event, result

    def _stream_images(self, images: Iterable[Any]) -> Iterator[Any]:
        tracker = self.task.tracker()
        for number, image in enumerate(images):
            result = self.answer(image if isinstance(image, tuple) else (image,), tracker, self.bgr)
            result.frame = number
            yield result

    def draw(self, result: Any, *inputs: Any) -> np.ndarray:
        """A new picture of `result` over its inputs, in the channel order that this model takes."""
        result = result.with_red_and_blue_swapped() if self.bgr else result
        picture = self.task.draw(self.task.prepare(inputs, self.bgr), result)
        return picture[..., ::-1].copy() if self.bgr else picture

    def __repr__(self) -> str:
        return f"<{self.bundle.manifest.model} on {self.backend} in {self.precision}, threads={self.threads}>"

    def answer(
        self, inputs: Sequence[Any], tracker: Callable[[Inputs, Stopwatch], Any] | None = None, bgr: bool = False
    ) -> Any:
        """One result with its timings: of a still, or of the next frame that `tracker` follows."""
        clock = Stopwatch()
        prepared = self.task.prepare(inputs, bgr)
        return self.answer_prepared(prepared, tracker, bgr, clock)

    def answer_prepared(
        self,
        prepared: Inputs,
        tracker: Callable[[Inputs, Stopwatch], Any] | None = None,
        bgr: bool = False,
        clock: Stopwatch | None = None,
    ) -> Any:
        (clock := clock or Stopwatch()).lap("preprocess")
        result = (tracker or self.task.run)(prepared, clock)
        result = result.with_red_and_blue_swapped() if bgr else result
        clock.lap("postprocess")
        result.timings = clock.milliseconds
        return result


def load(
    path: str | os.PathLike[str],
    backend: str | None = None,
    threads: int | None = None,
    *,
    precision: str | None = None,
    bgr: bool = False,
    **settings: Any,
) -> Model:
    """Open a bundle. Of the variants that fit `backend` and `precision`, the fastest that passes its self-test serves.

    `threads` defaults to the cores at hand, four at most. `bgr` says that arrays are in OpenCV's channel order.
    Further settings go to the bundle's task, such as `max_hands`.
    """
    threads = thread_count(threads)
    bundle = Bundle.open(path)
    bundle.verify(trusting=True)  # what it serves from is hashed again as it is read
    variants = candidates(bundle, backend, precision or bundle.manifest.precision)
    choice = choose(bundle, variants, threads)
    variant = next(variant for variant in variants if variant.name == choice.variant)
    sessions = open_variant(variant, bundle.read, threads)
    # An engine that had to be built again is not the one that passed.
    rebuilt = any(getattr(session, "is_new", False) for session in sessions.values())
    if rebuilt and (trial := try_variant(bundle, stored_calls(bundle), threads, variant)).failure:
        raise CheckFailed(f"{bundle.path} does not give PyTorch's answers here: {trial}.")
    task = make_task(bundle.manifest.task, sessions, bundle.manifest.settings, settings)
    return Model(bundle, variant, choice, task, threads, bgr)
