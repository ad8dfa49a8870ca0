"""Times `ships` beside ONNX Runtime on one core, compares INT8 with float, and prints Markdown tables.

python -m benchmarks.ships --data FOLDER
"""

import functools
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import stock
from .costs import command_cost
from .harness import ROOT, alight, announce, print_machine, print_table, set_up, take_turns

FOLDER = ROOT / "build" / "ships"
BASELINE = "Network alone, ONNX Runtime float"
GALLERIES = (10_000, 100_000)
runtime, datasets, ships = alight("runtime"), alight("validation.data"), alight("runtime.tasks.ships.task")


class Whole(torch.nn.Module):
    """As the authors run it: every token through every block."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, last = network, network.blocks[-1]
        last.register_forward_pre_hook(lambda _, given, __: (given, {"class_only": False}), with_kwargs=True)

    def forward(self, chip: torch.Tensor, sar: torch.Tensor, size: torch.Tensor) -> torch.Tensor:
        return self.network(chip, sar, size)[:, : self.network.cls_token.shape[-1]]


def rows(bundle: Path, weights: Path, data: Path) -> Iterator[dict[str, str]]:
    taught, judged = datasets.own_split(datasets.read_data(data, alight("validation.metrics").metric_for("ships")))
    metric, spec = alight("validation.metrics").metric_for("ships"), alight("models").load_model("ships", weights)
    task = spec.task_on({})
    chips, feeds = ([task.prepare(item.paths) for item in part] for part in (judged, taught))
    feeds = [ships.network_inputs(*chip) for chip in feeds]
    path = stock.exported(Whole(spec.networks["embedder"].module), feeds[0], FOLDER / "stock.onnx")
    files = {
        BASELINE: path,
        "Network alone, `quantize_dynamic`": stock.dynamically_quantised(path),
        "Network alone, `quantize_static`": stock.statically_quantised(path, feeds[:16]),
    }
    calls, results = {}, {}
    for name, file in files.items():
        announce(f"Scoring {name}")
        peer = stock.on_one_thread(file)
        calls[name] = functools.partial(peer, feeds[0])
        results[name] = list(map(spec.task_on({"embedder": lambda x, peer=peer: {"features": peer(x)[0]}}), chips))
    stored = [alight("runtime.tasks.ships.chips").stored_values(*item.paths) for item in judged]
    for backend in ("litert", "onnxruntime"):
        model, turns = runtime.load(bundle, backend, 1, precision="int8"), itertools.cycle(stored)
        entry = f"`ships` `{model.variant.name}`, chip to embedding"
        calls[entry], results[entry] = lambda model=model, turns=turns: model(next(turns)), list(map(model.task, chips))
    times = dict(zip(calls, take_turns(list(calls.values())), strict=True))
    for name, spent in times.items():
        found = metric.figures(list(map(metric.record, results[name], results[BASELINE], (e.label for e in judged))))
        scores = {"Cosine": f"{found['cosine']:.4f}", "mAP": f"{found['mAP']:.1f}", "Rank-1": f"{found['rank-1']:.1f}"}
        yield {"Entry": name, "ms": f"{spent:.1f}", "Times as fast": f"{times[BASELINE] / spent:.2f}"} | scores


def gallery_rows(bundle: Path, chip: Path) -> Iterator[dict[str, object]]:
    """Random embeddings, which serve for timing only."""
    model, random = runtime.load(bundle, threads=1), np.random.default_rng(0)
    for count in GALLERIES:
        (path := FOLDER / "timing.gallery").unlink(missing_ok=True)
        gallery, query = alight("runtime.gallery").Gallery(path, model), model(chip)
        gallery.add(chip)
        with gallery.store.transaction(writing=True) as database:
            points = (random.standard_normal(768, np.float32) / np.float32(768**0.5) for _ in range(count))
            made = ([n, n // 2 if n < 200 else None, ("optical", "sar")[n % 2], p] for n, p in enumerate(points))
            database.executemany("INSERT INTO chips VALUES (NULL, ?, 'random', ?, ?, ?, NULL)", made)
        alight("training.distance").fit_distance(path)
        began = time.perf_counter()
        gallery.search(query)
        opening = time.perf_counter() - began
        plain, aware = take_turns([functools.partial(gallery.search, query, asymmetric=on) for on in (False, True)])
        yield {
            "Ships": f"{count:,}",
            "First search, ms": f"{opening * 1e3:.0f}",
            "Later ones, ms": f"{plain:.1f}",
            "With the fitted distance, ms": f"{aware:.1f}",
            "`alight gallery search`": command_cost("gallery", "search", bundle, path, chip),
        }


def main() -> None:
    data = set_up(__doc__, ["bounding_box_train", "bounding_box_test", "query"])
    announce("Fine-tuning a ViT-B from ImageNet")
    weights, _ = alight("training").train("ships", data, FOLDER / "ships.run", epochs=12, batch_size=16)
    announce("Exporting")
    cost = command_cost(
        "export", "ships", "--weights", weights, "--data", data, "-o", bundle := FOLDER / "ships.alight"
    )
    print_machine()
    print_table(rows(bundle, weights, data), text_columns=1)
    print_table(gallery_rows(bundle, min((data / "query").iterdir())), text_columns=0)
    print_table([{"`alight export`, with calibration and validation": cost}], text_columns=0)


if __name__ == "__main__":
    main()
