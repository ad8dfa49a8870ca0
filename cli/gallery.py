"""`alight gallery`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import BundlePath, Json, Settings, Threads, parsed

app = typer.Typer(help="Keep ships' chips in a gallery, and search it.", no_args_is_help=True, rich_markup_mode=None)

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="A gallery's file.")]


@app.command()
def add(
    bundle: BundlePath,
    gallery: GalleryPath,
    chips: Annotated[list[Path], Argument(help="Files or folders.")],
    ship: Annotated[str | None, Option(help="What they show. Default: the number that a name begins with.")] = None,
    threads: Threads = None,
    settings: Settings = None,
) -> None:
    """Add chips, and make the gallery if it is new. The same command again goes on where it stopped."""
    from ..runtime import load
    from ..runtime.gallery import Gallery
    from . import display

    opened = Gallery(gallery, load(bundle, threads=threads, **parsed(settings, load)))
    added = opened.add(*chips, ship=ship)
    display.say(f"{gallery} holds these {len({entry.number for entry in added})} chips.")


@app.command()
def search(
    bundle: BundlePath,
    gallery: GalleryPath,
    chip: Path,
    top: Annotated[int, Option(help="How many matches.")] = 10,
    among: Annotated[str | None, Option(help="optical or sar. Default: both.")] = None,
    asymmetric: Annotated[bool | None, Option(help="The fitted distance. Default: if it helped.")] = None,
    save: Annotated[Path | None, Option(help="A picture of the matches.")] = None,
    threads: Threads = None,
    settings: Settings = None,
    json: Json = False,
) -> None:
    """Find the chips that are most like one."""
    from ..runtime import load
    from ..runtime.destinations import check_not_replaced
    from ..runtime.gallery import Gallery
    from ..runtime.images import write_image
    from . import display

    check_not_replaced([chip, gallery], [save] if save else [])
    opened = Gallery(gallery, load(bundle, threads=threads, **parsed(settings, load)))
    matches = opened.search(chip, top, among, asymmetric)
    if save:
        write_image(save, opened.draw(matches, chip))
    found = zip(matches.entries, matches.distances.tolist(), strict=True)
    display.records([entry._asdict() | {"distance": round(distance, 5)} for entry, distance in found], json)


@app.command("list")
def list_chips(gallery: GalleryPath, json: Json = False) -> None:
    """Show what a gallery holds."""
    from ..runtime.gallery.store import Store
    from . import display

    display.records([entry._asdict() for entry in Store(gallery).entries()], json)


@app.command()
def remove(gallery: GalleryPath, numbers: Annotated[list[int], Argument(help="As `list` shows them.")]) -> None:
    """Take chips out."""
    from ..runtime.gallery.store import Store

    Store(gallery).remove(numbers)


@app.command()
def fit(gallery: GalleryPath) -> None:
    """Fit the asymmetry-aware distance to the gallery's named ships."""
    from ..training.distance import fit_distance
    from . import display

    found = fit_distance(gallery)
    outcome = "Searches now use it." if found.helped else "That is no sure gain, so searches keep the plain distance."
    scores = f"mAP is {found.plain:.1f} with the plain distance and {found.aware:.1f} with it"
    display.say(f"Fitted on {found.ships} ships. On {found.held_back} others, {scores}. {outcome}")
