"""Times `change` beside its own network in ONNX Runtime on one core, scores it, and prints Markdown tables.

python -m benchmarks.change --data FOLDER
"""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.windows import Window

from . import stock
from .costs import command_cost
from .harness import ROOT, alight, announce, print_machine, print_table, set_up, take_turns

FOLDER = ROOT / "build" / "change"
BASELINE = "The network alone, `torch.onnx.export`, ONNX Runtime float"
SIDES = (2500, 10_000)
runtime, datasets = alight("runtime"), alight("validation.data")


def rows(bundle: Path, examples: list[Any]) -> Iterator[dict[str, str]]:
    pairs = [[alight("runtime.images").as_rgb(path) for path in example.paths] for example in examples]
    metric = alight("validation.metrics").metric_for("change")

    def feed(pair: list[np.ndarray]) -> dict[str, np.ndarray]:
        planes = (np.ascontiguousarray(date.transpose(2, 0, 1)[None] / np.float32(255)) for date in pair)
        return dict(zip(("before", "after"), planes, strict=True))

    module = alight("models").load_model("change").networks["detector"].module
    peer = stock.on_one_thread(stock.exported(module, feed(pairs[0]), FOLDER / "stock.onnx"))
    whole = alight("runtime.tasks.change").Change.above
    calls: dict[str, Any] = {BASELINE: functools.partial(peer, feed(pairs[0]))}
    results = {BASELINE: [whole(0.5, peer(feed(pair))[0][0, 0], None, pair[0].shape[:2]) for pair in pairs]}
    for backend, precision in itertools.product(("litert", "onnxruntime"), ("fp32", "int8")):
        model, turns = runtime.load(bundle, backend, 1, precision=precision), itertools.cycle(pairs)
        announce(f"Scoring {model.variant.name}")
        entry = f"`change` `{model.variant.name}`, pixels to probabilities"
        calls[entry] = lambda model=model, turns=turns: model(*next(turns)).probability
        results[entry] = [model(*pair) for pair in pairs]
    times = dict(zip(calls, take_turns(list(calls.values()), rounds=7), strict=True))
    for name, time in times.items():
        records = [metric.record(found, found, item.label) for found, item in zip(results[name], examples, strict=True)]
        scores = {key: f"{value:.1f}" for key, value in metric.figures(records).items()}
        yield {"Entry": name, "ms": f"{time:.0f}", "Times as fast": f"{times[BASELINE] / time:.2f}"} | scores


def mosaic(examples: list[Any], date: int, side: int) -> Path:
    """A compressed GeoTIFF in strips, with a value for missing data, as GIS programs write by default."""
    tiles = itertools.cycle(alight("runtime.images").as_rgb(item.paths[date]).transpose(2, 0, 1) for item in examples)
    place = {"crs": "EPSG:32614", "transform": from_origin(620_000, 3_350_000, 0.5, 0.5), "nodata": 0}
    path = FOLDER / f"{side}-{date}.tif"
    with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", compress="deflate", zlevel=1, **place) as file:
        for top in range(0, side, 1024):
            band = np.concatenate([next(tiles) for _ in range(0, side, 1024)], 2)[:, : side - top, :side]
            file.write(band, window=Window.from_slices((top, top + band.shape[1]), (0, side)))
    return path


def scene_rows(bundle: Path, examples: list[Any]) -> Iterator[dict[str, object]]:
    for side in SIDES:
        announce(f"Running on {side}×{side}")
        files = [mosaic(examples, date, side) for date in range(2)]
        costs = {
            name: command_cost("run", bundle, *files, "--save", FOLDER / name)
            for name in ("mask.tif", "regions.geojson")
        }
        yield {"Side": side, **{f"`--save {name}`": cost for name, cost in costs.items()}}


def main() -> None:
    examples = datasets.read_data(
        set_up(__doc__, ["val/A", "val/B", "val/label"]) / "val", alight("validation.metrics").metric_for("change")
    )
    announce("Exporting with the shipped plan")
    bundle = alight("export").export("change", FOLDER / "change.alight").path
    print_machine()
    print_table(rows(bundle, examples), text_columns=1)
    print_table(scene_rows(bundle, examples), text_columns=0)


if __name__ == "__main__":
    main()
