"""Times `focus` and `focus-lite` beside the published network on one core, scores them, and prints Markdown tables.

python -m benchmarks.focus --data FOLDER
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from . import stock
from .costs import command_cost
from .harness import ROOT, alight, announce, print_machine, print_table, set_up, take_turns

FOLDER = ROOT / "build" / "focus"
BASELINE = "Published network alone, ONNX Runtime INT8"
SIZES = ((1500, 1000), (3000, 2000), (6000, 4000))
images, metric, runtime = alight("runtime.images"), alight("validation.metrics.focus"), alight("runtime")


class Published(torch.nn.Module):
    """The article's own form, with the shipped weights: both branches joined, then 256 wide, then 2."""

    def __init__(self) -> None:
        super().__init__()
        self.network: Any = alight("models").load_model("focus").networks["sharpness"].module

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        network, feature = self.network, self.network.feature
        joined = torch.cat([network.branch(first), network.branch(second)], 1)
        weight = torch.cat([feature.weight[:256], feature.weight[256:]], 1)
        hidden = F.conv2d(joined, weight, feature.bias[:256] + feature.bias[256:])
        return F.conv2d(hidden, network.output.weight[..., None, None], network.output.bias).softmax(1)


def peers(pair: list[np.ndarray]) -> dict[str, Callable[[], Any]]:
    greys = [cv2.cvtColor(shot, cv2.COLOR_RGB2GRAY)[None, None] / np.float32(255) for shot in pair]
    feed = {"first": greys[0], "second": greys[1]}
    path = stock.exported(Published(), feed, FOLDER / "published.onnx")
    files = {BASELINE.replace("INT8", "float"): path, BASELINE: stock.statically_quantised(path, [feed])}
    return {name: functools.partial(stock.on_one_thread(file), feed) for name, file in files.items()}


def speed_rows(bundles: dict[str, Path], pairs: list[list[np.ndarray]]) -> Iterator[dict[str, str]]:
    calls, scores = peers(pairs[0]), {}
    for (name, bundle), precision in itertools.product(bundles.items(), ("fp32", "auto")):
        model = runtime.load(bundle, threads=1, precision=precision)
        entry, turns = f"`{name}` `{model.variant.name}`, pixels to picture", itertools.cycle(pairs)
        calls[entry] = lambda model=model, turns=turns: model(*next(turns))
        found = (model(*pair) for pair in pairs)
        scores[entry] = f"{np.mean([metric.edge_preservation(f.greys, metric.grey_of(f.image, 8)) for f in found]):.4f}"
    announce("Timing")
    times = dict(zip(calls, take_turns(list(calls.values()), rounds=5), strict=True))
    for name, time in times.items():
        yield {
            "Entry": name,
            "ms": f"{time:.1f}",
            "Times as fast": f"{times[BASELINE] / time:.1f}",
            "Q_AB/F": scores.get(name, ""),
        }


def size_rows(bundles: dict[str, Path], pair: list[np.ndarray]) -> Iterator[dict[str, object]]:
    for width, height in SIZES:
        announce(f"Fusing {width}×{height}")
        shots, files = [np.tile(shot, (8, 12, 1))[:height, :width].copy() for shot in pair], []
        for letter, shot in zip("AB", shots, strict=True):
            images.write_image(file := FOLDER / f"large-{letter}.jpg", shot)
            files.append(file)
        row: dict[str, object] = {"Megapixels": f"{width * height / 1e6:g}"}
        for name, bundle in bundles.items():
            spent = sum(runtime.load(bundle, threads=1)(*shots).timings.values())
            row[f"`{name}`, ms a megapixel"] = f"{spent / (width * height / 1e6):.0f}"
            row[f"`{name}`, command"] = command_cost("run", bundle, *files, "--save", FOLDER / "fused.jpg")
        yield row


def main() -> None:
    data = set_up(__doc__, ["lytro"])
    pairs = [[images.as_rgb(data / f"lytro/lytro-{n:02}-{letter}.jpg") for letter in "AB"] for n in range(1, 11)]
    announce("Exporting with the shipped plans")
    bundles = {name: alight("export").export(name, FOLDER / f"{name}.alight").path for name in ("focus", "focus-lite")}
    print_machine()
    print_table(speed_rows(bundles, pairs), text_columns=1)
    print_table(size_rows(bundles, pairs[0]), text_columns=0)
    print_table([{"`alight demo`": command_cost("demo", "-o", FOLDER / "demo.alight")}], text_columns=0)


if __name__ == "__main__":
    main()
