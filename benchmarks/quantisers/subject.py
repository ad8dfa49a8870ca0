"""A model's landmark network, with the crops that its pipeline cuts in PyTorch from calib/ and val/."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from ..hands.models import weights_for
from ..harness import ROOT
from .converters import CROPS, ONNX, OUTPUTS, PROGRAM, as_floats

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from models import load_model
    from runtime import files, images, samples
else:
    from alight.models import load_model
    from alight.runtime import files, images, samples

CACHE = ROOT / "build" / "quantisers"


class Subject:
    def __init__(self, model: str, data: Path) -> None:
        self.model, self.data, self.weights = model, data, weights_for(model, data)
        self._spec = load_model(model, self.weights)
        photos = [path for part in ("calib", "val") for path in images.find_files(data / part)]
        self.folder = CACHE / f"{model}-{digest(photos, self._spec.weights)}"
        if not self.folder.exists():
            with files.staged(self.folder) as draft:
                self._write(draft)
        self.calibration_count = len(np.load(self.folder / CROPS, mmap_mode="r"))
        with np.load(self.folder / "val.npz") as val:
            self.crops, self.landmarks = val["crops"], val["landmarks"]

    def _write(self, folder: Path) -> None:
        folder.mkdir()
        crops, landmarks = self._crops_with_hands("val")
        np.savez(folder / "val.npz", crops=crops, landmarks=landmarks)
        np.save(folder / CROPS, self._crops_with_hands("calib")[0])
        program = torch.export.export(self._spec.networks["landmarks"].module, (torch.from_numpy(as_floats(crops[0])),))
        torch.export.save(program, folder / PROGRAM)
        torch.onnx.export(
            program, f=folder / ONNX, input_names=["image"], output_names=OUTPUTS, external_data=False, verbose=False
        )

    def _crops_with_hands(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """The crops in which PyTorch sees a hand, and its landmarks for them."""
        calls: list[samples.Call] = []
        task = self._spec.task_on(samples.recording(self._spec.sessions, calls))
        for path in images.find_files(self.data / part):
            task(task.prepare([path]))
        hands = [call for call in calls if call.network == "landmarks" and call.outputs["flag"].item() > 0.5]
        crops, landmarks = zip(*((call.inputs["image"], call.outputs["landmarks"]) for call in hands), strict=True)
        return np.stack(crops), np.stack(landmarks)


def digest(paths: list[Path], text: str = "") -> str:
    """A short name for the files' contents and the text, so that nothing stale comes from the cache."""
    return files.sha256("".join([text, *(files.sha256(path.read_bytes()) for path in paths)]).encode())[:12]
