"""Makes items in another thread while the caller works on the last one. Memory stays bounded."""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")
LINGER = 1.0  # seconds for the thread to end. One that waits for a silent camera ends later, by itself.


def ahead(
    make: Callable[[threading.Event], Generator[Item, None, None]],
    depth: int,
    is_stale: Callable[[Item], bool] | None = None,
) -> Generator[Item, None, None]:
    """The items of `make(stop)`, and then its error if it raises one. It waits while `depth` items are untaken.

    With `is_stale` it never waits: an untaken item for which that holds gives way to the next.
    """
    stop, changed = threading.Event(), threading.Condition()
    waiting: deque[Item] = deque(maxlen=depth)
    ending: list[BaseException | None] = []

    def produce() -> None:
        failure = None
        try:
            with closing(make(stop)) as items:
                for item in items:
                    with changed:
                        changed.wait_for(lambda: is_stale or len(waiting) < depth or stop.is_set())
                        if stop.is_set():
                            break
                        if is_stale and waiting and is_stale(waiting[-1]):
                            waiting.pop()
                        waiting.append(item)
                        changed.notify_all()
        except BaseException as error:  # the caller raises it
            failure = error
        with changed:
            ending.append(failure)
            changed.notify_all()

    def finish() -> None:
        with changed:
            stop.set()
            changed.notify_all()
        if thread is not threading.current_thread():  # the garbage collector may run in any
            thread.join(LINGER)

    thread = threading.Thread(target=produce, name="alight-decoder", daemon=True)
    thread.start()
    atexit.register(finish)  # a thread that Python cut off within a decoder would abort the process
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or ending)
                if not waiting:
                    break
                item = waiting.popleft()
                changed.notify_all()
            yield item
    finally:
        finish()
        atexit.unregister(finish)
    if ending[0]:
        raise ending[0]
