"""The training loop: seeded, resumable, and bounded by epochs, by time or by both."""

import copy
import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import nn

from ..models import load_recipe
from ..models.checkpoints import write_checkpoint
from ..models.recipe import Recipe
from ..runtime.errors import AlightError
from ..runtime.files import PathLike, sha256
from ..runtime.progress import log, track
from ..validation.data import check_readable, labelled_records
from ..validation.metrics import metric_for
from .device import choose_device, quick_arithmetic
from .optimiser import Optimiser
from .run import BEST, Evaluation, Run, Settings, open_run, save_run

EVALUATIONS = 10  # in a run
SAVE_EVERY = 60  # seconds
TICKS = 1000  # of the progress bar
TIE = 3e-4  # of scores this close, the later is the better, as its weights have learnt more
TUNING = 0.3  # of the learning rate, for weights that are already trained


class Trained(NamedTuple):
    weights: Path
    best: Evaluation


def train(
    model: str,
    data: PathLike,
    output: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    scratch: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    device: str | None = None,
    **recipe_settings: Any,
) -> Trained:
    """Fine-tune the model's own weights, or `weights`, or train from `scratch`. The same call again resumes the run.

    The schedule ends with `epochs` or with `minutes`, whichever comes first.
    """
    given = {"epochs": epochs, "minutes": minutes, "batch-size": batch_size, "learning-rate": learning_rate}
    if wrong := [name for name, value in given.items() if value is not None and not 0 < value < math.inf]:
        raise AlightError(f"--{wrong[0]} must be above 0, not {given[wrong[0]]}.")
    if not 0 <= seed < 2**32:
        raise AlightError(f"--seed is a number from 0 to {2**32 - 1}, not {seed}.")
    folder, place = Path(output or f"{model}.run"), choose_device(device)
    torch.manual_seed(seed)
    recipe = load_recipe(model, Path(data), weights, scratch, **recipe_settings)
    spec = recipe.spec(copy.deepcopy(recipe.module))
    check_readable(recipe.training + recipe.held_out, spec.task_on({}))
    settings = Settings(
        model=model,
        data=_digest(recipe),
        start="scratch" if scratch else spec.weights,
        seed=seed,
        batch_size=batch_size or recipe.batch_size,
        learning_rate=learning_rate or recipe.learning_rate * (1 if scratch else TUNING),
        epochs=epochs or (None if minutes else recipe.epochs),
        minutes=minutes,
    )
    run, state = open_run(folder, settings)
    module = recipe.module.train().requires_grad_().to(place, memory_format=torch.channels_last)  # pyright: ignore
    optimiser = Optimiser(module, settings.learning_rate)
    if state:
        optimiser.restore(state)
        log.info("Resuming %s.", folder)
    if run.finished:
        log.info("%s is already finished.", folder)
    else:
        log.info("Training on %d samples on %s; %d judge it.", len(recipe.training), place, len(recipe.held_out))
        for _ in track(_Loop(recipe, optimiser, run, folder, place).ticks(), "Training", TICKS):
            pass
    return Trained(folder / BEST, _best(run.history))


def _best(history: list[Evaluation]) -> Evaluation:
    top = max(found.score for found in history)
    return next(found for found in reversed(history) if found.score >= top - TIE)


def _digest(recipe: Recipe) -> str:
    digest = hashlib.sha256(msgspec.json.encode(recipe.metadata))
    for example in recipe.training + recipe.held_out:
        label = sha256(example.label.read_bytes()) if isinstance(example.label, Path) else example.label
        digest.update(msgspec.json.encode([example.name, label], enc_hook=np.ndarray.tolist))
        for path in example.paths:
            digest.update(path.read_bytes())
    return digest.hexdigest()


class _Loop:
    def __init__(self, recipe: Recipe, optimiser: Optimiser, run: Run, folder: Path, device: torch.device) -> None:
        self.recipe, self.optimiser, self.run, self.folder, self.device = recipe, optimiser, run, folder, device
        self.steps_in_epoch = math.ceil(len(recipe) / run.settings.batch_size)

    @property
    def progress(self) -> float:
        epochs, minutes = self.run.settings.epochs or math.inf, self.run.settings.minutes or math.inf
        return min(max(self.run.step / self.steps_in_epoch / epochs, self.run.seconds / 60 / minutes), 1)

    def ticks(self) -> Iterator[None]:
        run, shown, losses = self.run, 0, []
        origin, saved = monotonic() - run.seconds, run.seconds
        if not run.step and run.settings.start != "scratch":  # so that the result is no worse than the start
            self._evaluate(None)
        while not run.finished:
            before = self.progress
            losses.append(self._step(before))
            run.step, run.seconds = run.step + 1, monotonic() - origin
            run.finished = self.progress == 1
            if run.finished or int(self.progress * EVALUATIONS) > int(before * EVALUATIONS):
                self._evaluate(float(np.mean(losses)))
                losses, saved = [], -math.inf
            if run.seconds - saved > SAVE_EVERY:
                save_run(self.folder, run, self.optimiser.state())
                saved = run.seconds
            while shown < self.progress * TICKS:
                shown += 1
                yield

    def _step(self, progress: float) -> float:
        """All its randomness follows from the seed and the step, so a resumed run goes on as if never stopped."""
        settings, (epoch, place) = self.run.settings, divmod(self.run.step, self.steps_in_epoch)
        order = np.random.default_rng([settings.seed, 0, epoch]).permutation(len(self.recipe))
        indices = order.take(place * settings.batch_size + np.arange(settings.batch_size), mode="wrap")
        random = np.random.default_rng([settings.seed, 1, self.run.step])
        torch.manual_seed(random.integers(2**63))
        batch = [tensor.to(self.device) for tensor in self.recipe.batch(indices.tolist(), progress, random)]
        with quick_arithmetic(self.device):
            loss = self.recipe.loss(batch, progress)
        if not self.optimiser.step(loss, self.run.step, progress):
            raise self._diverged()
        return loss.item()

    def _diverged(self) -> AlightError:
        return AlightError(f"Training diverged at step {self.run.step}. Try a lower --learning-rate, with another -o.")

    def _evaluate(self, loss: float | None) -> None:
        """As users will run it: through the task, with the weights rounded as they are stored."""
        module: nn.Module = copy.deepcopy(self.optimiser.average).half().float().cpu()
        if not all(tensor.isfinite().all() for tensor in module.state_dict().values()):
            raise self._diverged()
        spec = self.recipe.spec(module)
        metric = metric_for(spec.task, spec.settings)
        records = labelled_records(self.recipe.held_out, metric, spec.sessions)
        found = Evaluation(self.run.step / self.steps_in_epoch, self.run.seconds / 60, loss, metric.score(records))
        self.run.history.append(found)
        if best := _best(self.run.history) is found:
            write_checkpoint(self.folder / BEST, module, self.recipe.metadata)
        details = f"score {found.score:.4f}" + (", the best" if best else "") + (f"; loss {loss:.3f}" if loss else "")
        log.info("Epoch %.1f, %.1f minutes: %s", found.epoch, found.minutes, details)
