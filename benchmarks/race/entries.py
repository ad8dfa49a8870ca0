"""Who races. The peers' networks run inside Alight's own task, so they share its pre- and post-processing."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from ..harness import alight
from . import baselines, mediapipe
from .routes import ROUTES, Route
from .subjects import Subject

ALIGHT, PYTORCH = "Alight", "PyTorch"
runtime, samples = alight("runtime"), alight("runtime.samples")


class Lap(NamedTuple):
    milliseconds: float
    outside: float  # of them, in pre- and post-processing
    result: Any  # as the metric wants it; None if the entry is only timed
    networks: Sequence[str] = ()  # that it called


Run = Callable[[Sequence[Any]], Lap]


class Entry(NamedTuple):
    name: str
    setting: str
    open: Callable[[int], Run]  # on so many threads


def entries(subject: Subject) -> Iterator[Entry]:
    yield Entry(PYTORCH, "", functools.partial(_pytorch, subject))
    networks = list(subject.spec.networks)
    for route in ROUTES:
        for setting in route.for_transformers if subject.model == "ships" else route.settings:
            choices = {setting.removeprefix("float"): dict.fromkeys(networks, setting)}
            if setting != "float" and "palm" in networks:  # as Alight's plans have it
                choices[f"{setting}, palm in float"] = choices[setting] | {"palm": "float"}
            for name, settings in choices.items():
                yield Entry(route.name, name, functools.partial(_stock, subject, route, settings))
    if subject.spec.task == "hands":
        yield Entry("MediaPipe", "", lambda _: _elsewhere(mediapipe.hands(subject.is_tracked, **subject.settings)))
    for name, opener in baselines.of(subject).items():
        yield Entry(name, "network alone", lambda threads, opener=opener: _elsewhere(opener(threads)))
    yield Entry(f"{ALIGHT} in float", "", functools.partial(_alight, subject, "fp32"))
    yield Entry(ALIGHT, "", functools.partial(_alight, subject, None))


def _pytorch(subject: Subject, threads: int) -> Run:
    torch.set_num_threads(threads)
    return _in_task(subject, subject.spec.sessions)


def _stock(subject: Subject, route: Route, settings: dict[str, str], threads: int) -> Run:
    def session(network: str) -> Callable:
        run, names = route.open(subject.for_peers(network), settings[network], threads), subject.spec.networks[network]
        return lambda inputs: dict(zip(names.outputs, run({name: inputs[name] for name in names.example}), strict=True))

    return _in_task(subject, {network: session(network) for network in settings})


def _alight(subject: Subject, precision: str | None, threads: int) -> Run:
    model = runtime.load(subject.bundle, threads=threads, precision=precision)
    print(f"{subject.name} runs {model.variant.name}", file=sys.stderr)
    return _in_task(subject, model.task.sessions)


def _in_task(subject: Subject, sessions: dict[str, Callable]) -> Run:
    """It is timed with the default settings. A metric that wants others gets the same outputs decoded again."""
    spec, calls = subject.spec, []
    task = alight("runtime.tasks").make_task(
        spec.task, samples.recording(sessions, calls), spec.settings, subject.settings
    )
    step, stopwatch = task.tracker() if subject.is_tracked else task.run, alight("runtime.timing").Stopwatch
    again = subject.metric.task_on(dict.fromkeys(sessions, lambda _: calls.pop(0).outputs))

    def run(inputs: Sequence[Any]) -> Lap:
        calls.clear()
        inputs = [array.copy() for array in inputs]  # as fresh in the cache as a decoder leaves them
        clock, began = stopwatch(), time.perf_counter()
        result = step(task.prepare(inputs), clock)
        spent, called = (time.perf_counter() - began) * 1e3, [call.network for call in calls]
        result = again(inputs) if subject.metric.overrides else result
        return Lap(spent, spent - clock.milliseconds["inference"], result, called)

    return run


def _elsewhere(timed: Callable[[Sequence[Any]], tuple[float, Any]]) -> Run:
    return lambda inputs: Lap((found := timed(inputs))[0], 0, found[1])
