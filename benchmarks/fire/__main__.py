"""Times `fire` beside YOLO11n on one core, scores it, and prints Markdown tables.

python -m benchmarks.fire --data FOLDER
"""

import functools
import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime as ort

from ..costs import runtime_costs
from ..harness import ROOT, announce, print_table, set_up, take_turns, versions
from ..peers import python_for
from ..quantisers.converters import CROPS, ONNX, as_floats, with_onnxruntime
from . import yolo

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from export import export
    from runtime import Bundle, images, machine, networks, tasks, video
    from runtime.tasks.detection.letterbox import letterbox
    from validation import data as validation_data
    from validation.metrics import metric_for
else:
    from alight.export import export
    from alight.runtime import Bundle, images, machine, networks, tasks, video
    from alight.runtime.tasks.detection.letterbox import letterbox
    from alight.validation import data as validation_data
    from alight.validation.metrics import metric_for

FOLDER = ROOT / "build" / "fire"
SIDES = (320, 640)
BASELINE = "YOLO11n, ONNX Runtime float, network alone"


def yolo_calls(python: Path, side: int, photos: list[np.ndarray]) -> dict[str, Callable[[], Any]]:
    folder = FOLDER / f"yolo11n-{side}"
    crops = np.stack([letterbox(photo, side, side).pixels for photo in photos[:16]])
    if not (folder / "int8.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / CROPS, crops)
        subprocess.run([python, "-m", yolo.__name__, folder / CROPS, folder / ONNX], stdout=sys.stderr, check=True)
        with_onnxruntime.convert(folder, crops, "min-max", folder / "int8.onnx")
    options, feed = ort.SessionOptions(), {"image": as_floats(crops[0])}
    options.intra_op_num_threads = 1
    files = {BASELINE: ONNX, BASELINE.replace("float", "INT8"): "int8.onnx"}
    return {n: functools.partial(ort.InferenceSession(folder / f, options).run, None, feed) for n, f in files.items()}


def opened(bundle: Bundle) -> dict[str, Any]:
    variants = [variant for variant in bundle.manifest.variants if variant.target != "jetson"]
    return {variant.name: networks.open_variant(variant, bundle.read, 1) for variant in variants}


def speed_rows(bundles: dict[int, Bundle], python: Path, photos: list[np.ndarray]) -> Iterator[dict[str, str]]:
    def on_photos(task: Any) -> Callable[[], Any]:
        frames = itertools.cycle(photos)
        return lambda: task(task.prepare([next(frames)]))

    times = {}
    for side, bundle in bundles.items():
        announce(f"Timing at {side} px")
        calls = yolo_calls(python, side, photos)
        for name, sessions in opened(bundle).items():
            task = tasks.make_task(bundle.manifest.task, sessions, bundle.manifest.settings)
            calls[f"`fire` `{name}`, pixels to boxes"] = on_photos(task)
        times[side] = dict(zip(calls, take_turns(list(calls.values())), strict=True))
    for name in times[SIDES[0]]:
        row = {"Entry": name}
        for side, found in times.items():
            row |= {
                f"{side} px, ms": f"{found[name]:.2f}",
                f"÷ YOLO11n, {side}": f"{found[name] / found[BASELINE]:.2f}",
            }
        yield row


def accuracy_tables(bundle: Bundle, folder: Path) -> None:
    """Each variant on all the photos; then the first on those of each source, which the file names begin with."""
    metric = metric_for(bundle.manifest.task, bundle.manifest.settings)
    examples, records = validation_data.read_data(folder, metric), {}
    for name, sessions in opened(bundle).items():
        announce(f"Scoring {name}")
        records[name] = validation_data.labelled_records(examples, metric, sessions)

    def cells(found: list[Any]) -> dict[str, str]:
        figures = metric.figures(found)
        names = ("mAP50", "mAP50-95", "fire AP50", "smoke AP50")
        alarms = f"{figures['false alarms']:.0f} of {figures['negatives']:.0f}" if "negatives" in figures else ""
        scores = {name: f"{100 * figures[name]:.1f}" if name in figures else "" for name in names}
        return scores | {"False alarms": alarms}

    print_table(({"Variant": f"`{name}`"} | cells(found) for name, found in records.items()), text_columns=1)
    sources: dict[str, list[Any]] = {}
    for example, record in zip(examples, next(iter(records.values())), strict=True):
        sources.setdefault(example.name.partition("_")[0], []).append(record)
    print_table(({"Source": name, "Photos": len(found)} | cells(found) for name, found in sources.items()), 1)


def main() -> None:
    host = machine.this_machine()
    held_out = set_up(__doc__, ["images/val", "labels/val"]) / "images" / "val"
    python = python_for("ultralytics", ["ultralytics", "torch==2.13.0", "onnx"])
    announce("Exporting with the shipped plan")
    bundles = {side: Bundle.open(export("fire", FOLDER / f"{side}.alight", size=side).path) for side in SIDES}
    photos = [images.as_rgb(path) for path in images.find_files(held_out)]

    print(f"{host}; one core used. Python {host.python},")
    print(f"{versions(sys.executable, ['ai-edge-litert', 'onnxruntime'])}, {versions(python, ['ultralytics'])}.")
    print_table(speed_rows(bundles, python, photos), text_columns=1)
    accuracy_tables(bundles[SIDES[0]], held_out)
    with video.video_writer(FOLDER / "clip.mp4", 25) as append:
        for photo in photos[:100]:
            append(letterbox(photo, 1920, 1080).pixels[0])
    cold, warm = runtime_costs(bundles[SIDES[0]].path, FOLDER / "clip.mp4")
    print_table([{"Runtime on 1080p video, empty cache": cold, "Warm cache": warm}], text_columns=0)


if __name__ == "__main__":
    main()
