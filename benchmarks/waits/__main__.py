"""Times each job through the command line and the Python API, and prints a Markdown table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..harness import ROOT, announce, arguments, print_machine, print_table
from ..race.subjects import SUBJECTS
from . import inputs, probe

OUT = inputs.FOLDER / "out"
QUICK = 2  # seconds, below which a job is repeated and its median taken

Job = tuple[str, str, list[object]]


def jobs(data: Path) -> Iterator[Job]:
    """What is done, at which size, and the command's words."""
    for subject in SUBJECTS.values():
        subject.data = data
    fire, hands, lite, change, ships = (
        SUBJECTS[n].bundle for n in ("fire", "hands-one", "focus-lite", "change", "ships")
    )
    photos, chip = data / "fire/images/val", min((data / "ships/HOSS/query").iterdir())
    yield "`--help`", "", ["--help"]
    for name, bundle, sample in (("fire", fire, min(photos.iterdir())), ("ships", ships, chip)):
        yield f"Loading `{name}`", "", ["load", bundle]
        yield f"A first result of `{name}`", "", ["run", bundle, sample]
    yield "Exporting `fire`", "shipped plan", ["export", "fire", "--output", OUT / "fire.alight"]

    def both(title: str, size: str, usual: int, words: Callable[[int], list[object]]) -> list[Job]:
        return [(title, f"{count:,} {size}", words(count)) for count in (usual, 10 * usual)]

    def of_hands(count: int) -> list[object]:
        return ["--data", inputs.photos(data / "hands/val", count)]

    def pair(megapixels: int) -> list[Path]:
        width = round((megapixels * 1.5e6) ** 0.5)
        return [inputs.tiled(data / f"focus/lytro/lytro-01-{letter}.jpg", width) for letter in "AB"]

    def scenes(megapixels: int) -> list[Path]:
        return [inputs.scene(data / "change/val" / date, round(megapixels**0.5 * 1e3)) for date in "AB"]

    saved = ["--save", OUT / "drawn"]
    yield from both(
        "Calibrating `hands`", "photos", 40, lambda n: ["export", "hands", *of_hands(n), "--output", OUT / "h"]
    )
    yield from both("Validating `hands`", "photos", 40, lambda n: ["validate", hands, *of_hands(n)])
    yield from both("A folder", "photos", 100, lambda n: ["run", fire, inputs.photos(photos, n)])
    yield from both(
        "A folder, drawn and saved", "photos", 100, lambda n: ["run", fire, inputs.photos(photos, n), *saved]
    )
    yield from both("12 MP photos", "photos", 5, lambda n: ["run", fire, inputs.photos(photos, n, 4000)])
    yield from both(
        "12 MP, drawn and saved", "photos", 5, lambda n: ["run", fire, inputs.photos(photos, n, 4000), *saved]
    )
    yield from both("1080p video", "frames", 100, lambda n: ["run", fire, inputs.video(photos, n)])
    yield from both("1080p, drawn and saved", "frames", 100, lambda n: ["run", fire, inputs.video(photos, n), *saved])
    yield from both("`focus-lite` to a JPEG", "MP", 2, lambda n: ["run", lite, *pair(n), "--save", OUT / "fused.jpg"])
    yield from both(
        "`change` to a GeoTIFF", "MP", 10, lambda n: ["run", change, *scenes(n), "--save", OUT / "mask.tif"]
    )
    yield from both(
        "Gallery search", "ships", 10_000, lambda n: ["gallery", "search", ships, inputs.gallery(ships, n), chip]
    )


def by_command(words: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes. GNU time starts it, as a process is charged with the memory of its parent."""
    with tempfile.NamedTemporaryFile("r") as peak:
        began, command = time.perf_counter(), [Path(sys.executable).with_name("alight"), *words]
        subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], capture_output=True, check=True)
        return time.perf_counter() - began, int(peak.read()) * 1024 / 1e6


def by_api(words: list[str]) -> tuple[float, float]:
    done = subprocess.run([sys.executable, "-m", probe.__name__, *words], capture_output=True, cwd=ROOT, check=True)
    return float(done.stdout.split()[-1]), 0


def timed(way: Callable[[list[str]], tuple[float, float]], words: list[str]) -> tuple[float, float]:
    found = [way(words)]
    found += [way(words) for _ in range(2 * (found[0][0] < QUICK))]
    return statistics.median(seconds for seconds, _ in found), max(peak for _, peak in found)


def row(title: str, size: str, given: list[object]) -> dict[str, str]:
    announce(f"{title} {size}")
    words, cells = list(map(str, given)), {"Job": title, "Size": size, "Command, s": "", "Peak MB": "", "Python, s": ""}
    if words[0] != "load":
        seconds, peak = timed(by_command, words)
        cells |= {"Command, s": f"{seconds:.3g}", "Peak MB": f"{peak:.0f}"}
    return cells | ({} if words[0] == "--help" else {"Python, s": f"{timed(by_api, words)[0]:.3g}"})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", default="", help="a word in the names of the jobs to time")
    asked = parser.parse_args()
    os.environ["ALIGHT_CACHE"] = str(inputs.FOLDER / "cache")
    print_machine()
    print_table([row(*job) for job in jobs(asked.data.resolve()) if asked.only in job[0]], text_columns=2)


if __name__ == "__main__":
    main()
