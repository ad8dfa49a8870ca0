"""Messages and progress bars for long work. Both go to standard error; bars only on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from .errors import AlightError

Item = TypeVar("Item")
Found = TypeVar("Found")

log = logging.getLogger("alight")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar while the caller goes through `items`, if the `alight` logger is set to report progress."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total=total, description=escape(description))


def for_each(
    items: Sequence[Item], work: Callable[[Item], Iterable[Found]], description: str | None
) -> Iterator[Found]:
    """A bad input is reported, and raised once the others are done."""
    failures = []
    for item in track(items, description) if description else items:
        try:
            yield from work(item)
        except AlightError as error:
            if len(items) == 1:
                raise
            log.error("%s", error)
            failures.append(error)
    if failures:
        raise AlightError(f"{len(failures)} of {len(items)} inputs failed. The first: {failures[0]}")
