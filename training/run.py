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
    data: str  # a hash of the classes, the samples and their labels
    start: str  # a hash of the weights that it began with
    seed: int
    batch_size: int
    learning_rate: float
    epochs: int | None
    minutes: float | None


class Evaluation(msgspec.Struct):
    epoch: float
    minutes: float
    loss: float | None  # none before the first step
    score: float


class Run(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    settings: Settings
    step: int = 0
    seconds: float = 0
    finished: bool = False
    history: list[Evaluation] = []


def open_run(folder: Path, settings: Settings) -> tuple[Run, Any]:
    """The run in this folder and its optimiser's state, which is None for a new or a finished run."""
    if (folder / RECORD).is_file():
        run = read_document(folder / RECORD, Run, FORMAT)
    elif folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise AlightError(f"{folder} exists and is not a training run, so it stays. Choose another path with -o.")
    else:
        run = Run(settings=settings)
    if not run.step:  # nothing has been learnt that could be lost
        write_file(folder / RECORD, encode_document(run := Run(settings=settings)))
        return run, None
    fields = Settings.__struct_fields__
    if changed := [name for name in fields if getattr(run.settings, name) != getattr(settings, name)]:
        raise AlightError(
            f"{folder} holds a run that differs in: {', '.join(changed)}. Repeat its command to resume it, "
            "or choose another path with -o."
        )
    if run.history and not (folder / BEST).is_file():
        raise AlightError(f"{folder} has lost its {BEST}. Train anew, to another path with -o.")
    if run.finished:
        return run, None
    try:
        stored = torch.load(folder / STATE, map_location="cpu", weights_only=True)
        return msgspec.convert(stored["run"], Run), stored["state"]
    except Exception as error:  # each layer of the reader has errors of its own
        raise AlightError(f"{folder / STATE} is lost or damaged. Give {BEST} to --weights, with a new -o.") from error


def save_run(folder: Path, run: Run, state: Any) -> None:
    """The state carries its own copy of the record, so that the two cannot part."""
    with staged(folder / STATE) as draft:
        torch.save({"run": msgspec.to_builtins(run), "state": state}, draft)
    write_file(folder / RECORD, encode_document(run))
