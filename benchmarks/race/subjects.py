"""The models that race, with their data, their bundles, and their networks as the peers get them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from ..harness import ROOT, alight, announce, digest
from .converters import FEEDS, ONNX, PROGRAM

CACHE = ROOT / "build" / "race"
EXPORT_SOURCES = ("calibration", "export", "graph", "models")
CLIP, CLIP_LABELS = "hands/video/asl_hand.25fps.mp4", "hands/video/asl_hand.full.json"
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225), "crop": 0.95, "resample": "bicubic"}
datasets = alight("validation.data")


@dataclass
class Subject:
    title: str
    model: str
    calibration: str  # folders within the data
    judged: str  # or a clip, which is tracked
    figures: tuple[str, ...]  # of the metric's, to show
    settings: dict[str, Any] = field(default_factory=dict)
    feeds: int = 128  # samples that the peers calibrate on
    most: int = 400  # that are judged
    data: Path = Path()

    @property
    def name(self) -> str:
        return Path(self.model.partition(":")[0]).stem

    @property
    def is_tracked(self) -> bool:
        return self.judged == CLIP

    @cached_property
    def options(self) -> dict[str, Any]:
        """For export. A model without a shipped plan calibrates on the peers' data."""
        if self.model == "ships":
            run = ROOT / "build" / "ships" / "ships.run"
            weights, _ = alight("training").train("ships", self.data / "ships/HOSS", run, epochs=12, batch_size=16)
            return {"weights": weights, "data": self.data / self.calibration}
        if self.model == "blazehand" and (copy := self.data / "hands/weights/hand_landmark.tflite").is_file():
            return {"weights": copy}
        own = {"data": self.data / self.calibration, "task": "classification", **IMAGENET}
        return own if ":" in self.model else {}

    @cached_property
    def spec(self) -> Any:
        declared = {name: value for name, value in self.options.items() if name not in ("weights", "data")}
        declaration = alight("models.declaration").Declaration(**declared)
        return alight("models").load_model(self.model, self.options.get("weights"), declaration)

    @cached_property
    def metric(self) -> Any:
        return alight("validation.metrics").metric_for(self.spec.task, self.spec.settings)

    @cached_property
    def bundle(self) -> Path:
        sources = sorted(
            path
            for folder in EXPORT_SOURCES
            for path in (ROOT / folder).rglob("*.*")
            if path.suffix in (".py", ".json")
        )
        path = CACHE / f"{self.name}-{digest(sources, self.spec.weights + self.calibration)}.alight"
        if not path.exists():
            announce(f"Exporting {self.name}")
            alight("export").export(self.model, path, targets=["mobile", "cpu"], **self.options)
        return path

    def samples(self) -> tuple[list[Any], list[Any]]:
        """Decoded inputs, and their labels."""
        if self.is_tracked:
            around = alight("validation.coco").Instance.around
            points = np.array(msgspec.json.decode((self.data / CLIP_LABELS).read_bytes()))[..., :2]
            return [[frame] for frame in alight("runtime.video").Video(self.data / CLIP)], [[around(p)] for p in points]
        examples = datasets.read_data(self.data / self.judged, self.metric)
        examples = (datasets.own_split(examples)[1] or examples)[: self.most]
        return list(map(self.spec.task_on({}).prepare, (item.inputs for item in examples))), [
            item.label for item in examples
        ]

    def for_peers(self, network: str) -> Path:
        """A folder with the network as PyTorch exports it, and its inputs on the calibration data."""
        folder = CACHE / f"{self.name}.{network}-{digest([], self.spec.weights + self.calibration)}"
        if not folder.exists():
            announce(f"Capturing {folder.name} for the peers")
            with alight("runtime.files").staged(folder) as draft:
                draft.mkdir()
                module, feeds = self.spec.networks[network], list(self._feeds(network))
                module = getattr(module, "_folded", [module])[0]  # focus's, with its linear layers merged by hand
                np.savez(draft / FEEDS, **{name: np.stack([feed[name] for feed in feeds]) for name in module.example})  # pyright: ignore
                program = torch.export.export(module, tuple(map(torch.tensor, module.example.values())))
                torch.export.save(program, draft / PROGRAM)
                names = {"input_names": list(module.example), "output_names": module.outputs}
                torch.onnx.export(
                    program, f=draft / ONNX, opset_version=20, external_data=False, verbose=False, **names
                )  # pyright: ignore
        return folder

    def _feeds(self, network: str) -> Iterator[dict[str, np.ndarray]]:
        examples, calls = datasets.own_split(datasets.read_data(self.data / self.calibration, self.metric))[0], []
        task = self.spec.task_on(alight("runtime.samples").recording(self.spec.sessions, calls))
        for example in datasets.spread(examples, self.feeds):
            calls.clear()
            task(task.prepare(example.inputs))
            yield from [call.inputs for call in calls if call.network == network][:2]


FINGERTIPS = ("found", "mean error, px")
SUBJECTS = {
    "hands-one": Subject("`hands`, tracking one", "hands", "hands/calib", CLIP, FINGERTIPS, {"max_hands": 1}, 208),
    "hands-two": Subject("`hands`, looking for two", "hands", "hands/calib", CLIP, FINGERTIPS, {}, 208),
    "hands-stills": Subject("`hands`, stills", "hands", "hands/calib", "hands/val", FINGERTIPS, {}, 208),
    "blazehand-one": Subject(
        "`blazehand`, tracking one", "blazehand", "hands/calib", CLIP, FINGERTIPS, {"max_hands": 1}, 208
    ),
    "blazehand-stills": Subject("`blazehand`, stills", "blazehand", "hands/calib", "hands/val", FINGERTIPS, {}, 208),
    "fire": Subject("`fire`", "fire", "fire", "fire", ("mAP50", "mAP50-95", "false alarms")),
    "focus": Subject("`focus`", "focus", "focus/train", "focus/lytro", ("Q_AB/F",), feeds=8, most=10),
    "focus-lite": Subject("`focus-lite`", "focus-lite", "focus/train", "focus/lytro", ("Q_AB/F",), feeds=32, most=10),
    "change": Subject("`change`", "change", "change", "change", ("F1", "IoU"), feeds=16),
    "ships": Subject("`ships`", "ships", "ships/HOSS", "ships/HOSS", ("cosine", "mAP"), feeds=32),
    "resnet18": Subject(
        "ResNet-18", f"{ROOT}/examples/resnet18.py:build", "fire/images/train", "fire/images/val", (), most=200
    ),
}
