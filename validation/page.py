"""The report as one HTML page that needs no other file and no script."""

import math
from pathlib import Path

import jinja2

from ..runtime.errors import AlightError
from ..runtime.files import write_file
from .report import Report


def write_page(path: Path, report: Report) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise AlightError(f"Cannot save a page as {path}: give it the ending .html.")
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.globals |= {"ticks": _ticks, "log10": math.log10}
    write_file(path, environment.get_template("page.html.j2").render(report=report).lstrip().encode(errors="replace"))


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers from `low` or below to `high` or above."""
    span = max(high - low, 1e-9)
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 6)
    return [index * step for index in range(math.floor(low / step), math.floor(high / step) + 2)]
