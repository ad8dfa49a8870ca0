"""Messages and progress bars for long work. Both go to standard error; bars only on a terminal."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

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
