"""The folder of one training run: the best weights so far, and all that it takes to go on."""

from pathlib import Path
from typing import Any

import msgspec
import torch

from ..runtime.errors import AlightError
from ..runtime.files import staged, write_file
from ..runtime.formats import encode_document, read_document

FORMAT = 1
RECORD, STATE, BEST = "run.json", "state.pt", "best.safetensors"


class Settings(msgspec.Struct):
    """What must stay the same for a run to resume."""

    model: str
    data: str  # a hash of the samples' names and labels
    start: str  # a hash of the weights that it began with
    seed: int
    batch_size: int
    learning_rate: float
    epochs: int | None
    minutes: float | None


class Evaluation(msgspec.Struct):
    epoch: float
    minutes: float
    loss: float
    score: float


class Run(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    settings: Settings
    step: int = 0
    seconds: float = 0
    finished: bool = False
    history: list[Evaluation] = []


def open_run(folder: Path, settings: Settings) -> tuple[Run, Any]:
    """The run in this folder and its optimiser's state; or a new run and None."""
    if not (folder / RECORD).is_file():
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise AlightError(f"{folder} exists and is not a training run, so it stays. Choose another path with -o.")
        write_file(folder / RECORD, encode_document(Run(settings=settings)))
    earlier = read_document(folder / RECORD, Run, FORMAT).settings
    if changed := [name for name in Settings.__struct_fields__ if getattr(earlier, name) != getattr(settings, name)]:
        raise AlightError(
            f"{folder} holds a run that differs in: {', '.join(changed)}. Repeat its command to resume it, "
            "or choose another path with -o."
        )
    if not (folder / STATE).exists():
        return Run(settings=settings), None
    try:
        stored = torch.load(folder / STATE, map_location="cpu", weights_only=True)
        return msgspec.convert(stored["run"], Run), stored["state"]
    except Exception as error:  # each layer of the reader has errors of its own
        raise AlightError(f"{folder / STATE} is damaged. Start anew from {folder / BEST}, with --weights.") from error


def save_run(folder: Path, run: Run, state: Any) -> None:
    """The state carries its own copy of the record, so that the two cannot part."""
    with staged(folder / STATE) as draft:
        torch.save({"run": msgspec.to_builtins(run), "state": state}, draft)
    write_file(folder / RECORD, encode_document(run))
