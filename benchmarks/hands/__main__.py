"""Races the default `hands` and `blazehand` bundles against MediaPipe on one core, and prints Markdown tables.

python -m benchmarks.hands --data FOLDER
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..costs import export_cost, runtime_costs
from ..harness import ROOT, announce, print_table, set_up, versions
from ..peers import python_for
from . import accuracy
from .models import FOLDERS, MODELS, weights_for
from .race import Entrant, Outcome, race

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from export import export
    from runtime import images, load, machine, video
    from validation.data import read_data
    from validation.metrics import metric_for
else:
    from alight.export import export
    from alight.runtime import images, load, machine, video
    from alight.validation.data import read_data
    from alight.validation.metrics import metric_for

BUNDLES = ROOT / "build" / "hands"
CLIP, REFERENCE = "video/asl_hand.25fps.mp4", "video/asl_hand.full.json"

Row = dict[str, object]


def alight_entrants(bundle: Path) -> Iterator[Entrant]:
    """Each is named after the variant that the runtime chooses here."""
    for kind, precision in (("float", "fp32"), ("default", None)):
        model = load(bundle, threads=1, precision=precision)
        name = f"`{bundle.stem}` {kind} ({model.backend} {model.precision})"
        yield Entrant(name, sys.executable, {"bundle": str(bundle), "precision": precision})


def rows(entrants: list[Entrant], outcomes: list[Outcome], judge: Callable[[list[np.ndarray]], dict]) -> Iterator[Row]:
    """MediaPipe comes first."""
    for entrant, outcome in zip(entrants, outcomes, strict=True):
        yield {
            "Pipeline": entrant.name,
            "Mean ms": f"{outcome.milliseconds:.2f}",
            "÷ MediaPipe": f"{outcome.milliseconds / outcomes[0].milliseconds:.2f}",
            **judge(outcome.hands),
        }


def clip_rows(entrants: list[Entrant], data: Path) -> Iterator[Row]:
    frames, reference = list(video.Video(data / CLIP)), np.array(json.loads((data / REFERENCE).read_text()))
    for max_hands in (1, 2):
        announce(f"Tracking with max_hands={max_hands}")
        outcomes = race(entrants, frames, max_hands=max_hands, tracking=True)
        for row in rows(entrants, outcomes, lambda found: accuracy.on_clip(found, reference)):
            yield {"Hands allowed": max_hands} | row


def still_rows(entrants: list[Entrant], data: Path) -> Iterator[Row]:
    announce("Running on stills")
    examples = read_data(data / "val", metric_for("hands"))
    labels = [[hand.points for hand in example.label or []] for example in examples]
    outcomes = race(entrants, [images.as_rgb(example.paths[0]) for example in examples], max_hands=2, tracking=False)
    return rows(entrants, outcomes, lambda found: accuracy.on_stills(found, labels))


def cost_row(bundle: Path, data: Path) -> Row:
    announce(f"Starting {bundle.stem} afresh, then exporting it with calibration")
    cold, warm = runtime_costs(bundle, data / CLIP)
    cost = export_cost(bundle.stem, data / "calib", weights_for(bundle.stem, data))
    return {
        "Model": f"`{bundle.stem}`",
        "Runtime, empty cache": cold,
        "Runtime, warm cache": warm,
        f"Export on {len(images.find_files(data / 'calib'))} photos": cost,
    }


def main() -> None:
    host = machine.this_machine()
    data = set_up(__doc__, FOLDERS)
    mediapipe = python_for("mediapipe", ["mediapipe==0.10.21"])
    announce("Exporting with the shipped plans")
    bundles = [export(model, BUNDLES / f"{model}.alight", weights=weights_for(model, data)).path for model in MODELS]
    entrants = [Entrant("MediaPipe", mediapipe, {}), *(entrant for b in bundles for entrant in alight_entrants(b))]

    print(f"{host}; one core used. Python {host.python},")
    print(f"{versions(sys.executable, ['ai-edge-litert', 'onnxruntime'])}, {versions(mediapipe, ['mediapipe'])}.")
    print_table(clip_rows(entrants, data), text_columns=2)
    print_table(still_rows(entrants, data), text_columns=1)
    print_table((cost_row(bundle, data) for bundle in bundles), text_columns=1)


if __name__ == "__main__":
    main()
