"""Reads a source in a thread of its own. A file loses no frame; a live source serves its newest, and reconnects."""

import itertools
import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import AlightError
from ..progress import log
from .ahead import ahead
from .decoders import Decoder, open_decoder
from .lengths import is_cut_short, is_endless
from .names import VideoLike, is_live, without_secrets

READ_AHEAD = 3  # frames of a file
SPARSE = 0.9  # of the frames that its rate implies
STALE = 1.0  # seconds between opening a live source and reading it
RETRIES = (0.25, 0.5, 1.0, 2.0)  # seconds between attempts to reconnect; the last repeats


class Frame(NamedTuple):
    pixels: np.ndarray  # RGB
    number: int  # from 0, counting those that were dropped
    dropped: int = 0  # just before this one, since the reader was busy
    outage: float = 0.0  # seconds for which the source was lost, just before this one


class Outage(NamedTuple):
    """A live source has been lost, and is being reconnected."""

    source: str
    since: float  # of its last frame, as `time.time` counts


class Video:
    """A source that breaks off never looks like the end of the video: that is an `Outage`, or else an error."""

    def __init__(self, source: VideoLike, reconnect: bool = True) -> None:
        source = source if isinstance(source, int) else os.fspath(source)
        self.name, self._source, self._reconnects = without_secrets(str(source)), source, reconnect
        if not is_live(source) and not Path(str(source)).is_file():
            raise AlightError(f"There is no video at {self.name}.")
        endless = is_endless(source)
        try:
            self._decoder, self._opened = open_decoder(source), time.monotonic()
        except AlightError as error:
            raise AlightError(f"Cannot open {self.name} as a video: {str(error).rstrip('.')}.") from None
        self.rate, self.length = self._decoder.rate, None if endless else self._decoder.length
        self.is_endless = self.length is None if endless is None else endless

    def __iter__(self) -> Iterator[np.ndarray]:
        """Pixels alone. A file is decoded in the caller's thread, where that disturbs no timing."""
        events = self.events() if self.is_endless else self._every_frame()
        return (event.pixels for event in events if isinstance(event, Frame))

    def events(self) -> Generator[Frame | Outage, None, None]:
        if not self.is_endless:
            yield from ahead(lambda _: self._every_frame(), READ_AHEAD)
            return
        last, lost = -1, 0.0
        with closing(ahead(self._live_frames, READ_AHEAD, lambda event: isinstance(event, Frame))) as events:
            for event in events:
                if isinstance(event, Frame):
                    frame = event._replace(dropped=event.number - last - 1, outage=event.outage - lost)
                    event, last, lost = frame, event.number, event.outage
                yield event

    def _every_frame(self) -> Generator[Frame, None, None]:
        count, reached = 0, 0.0
        with closing(self._decoder) as decoder:
            while (pixels := decoder.read()) is not None:
                reached = max(count + 1, decoder.position() * self.rate + 1)  # rates vary
                yield Frame(pixels, count)
                count += 1
        if not count or is_cut_short(self._source, self.length, reached):
            raise AlightError(f"The video {self.name} broke off after {count} frames.")
        if count < SPARSE * reached - 2:
            log.warning(
                "%s gave %d frames in the time of %d: it is damaged, or its rate varies.", self.name, count, reached
            )

    def _live_frames(self, stop: threading.Event) -> Generator[Frame | Outage, None, None]:
        """A frame's `outage` is the sum so far, so that none is lost with a dropped frame."""
        decoder, count, lost, seen, away = self._decoder, 0, 0.0, time.monotonic(), False
        if seen - self._opened > STALE:  # what it has buffered since is old
            with suppress(AlightError):
                decoder = open_decoder(self._source)
                self._decoder.close()
        while decoder:
            with closing(decoder):
                while not stop.is_set() and (pixels := decoder.read()) is not None:
                    if away:
                        log.warning("%s is back after %.1f s.", self.name, gap := time.monotonic() - seen)
                        lost, away = lost + gap, False
                    seen, count = time.monotonic(), count + 1
                    yield Frame(pixels, count - 1, outage=lost)
            if stop.is_set():
                return
            if not self._reconnects:
                raise AlightError(f"The video {self.name} broke off after {count} frames.")
            if not away:
                log.warning("Outage: %s gives no frames. Reconnecting.", self.name)
                away = True
                yield Outage(self.name, time.time() - (time.monotonic() - seen))
            decoder = self._reconnected(stop)

    def _reconnected(self, stop: threading.Event) -> Decoder | None:
        for pause in itertools.chain(RETRIES, itertools.repeat(RETRIES[-1])):
            if stop.wait(pause):
                break
            try:
                return open_decoder(self._source)
            except AlightError:
                continue
        return None
