"""Makes a plan from data, and measures it on the engines that will run it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import onnx_ir as ir
from msgspec.structs import replace

from ..calibration.calibrate import calibrate
from ..calibration.plan import Evidence, Plan
from ..calibration.savings import time_saved
from ..calibration.search import Run, search
from ..models.spec import ModelSpec
from ..runtime.backends import Sessions, backend_for
from ..runtime.machine import this_machine
from ..runtime.networks import open_variant
from ..runtime.progress import log, track
from ..runtime.samples import Call, Deviations, recording
from ..validation.data import Example, own_split
from ..validation.drop import Comparison
from ..validation.metrics import metric_for
from ..validation.parity import Parity
from .samples import own_samples
from .targets import TARGETS, Files, encoded

# Beyond these, more samples add time and no knowledge.
MOST = {"ranges": 512, "search": 128, "verdict": 512}
RANKING_SAMPLES = 32


@dataclass(frozen=True)
class Split:
    """Half of the data sets the ranges, a quarter steers the search, and a quarter is kept for the verdict.

    A data set's own validation samples give the verdict, if it has any.
    """

    ranges: list[Example]
    search: list[Example]
    verdict: list[Example]

    @classmethod
    def of(cls, examples: list[Example]) -> "Split":
        rest, held_out = own_split(examples)
        roles = {"ranges": [], "search": [], "verdict": held_out}
        turns = ["ranges", "search"] if held_out else ["ranges", "search", "verdict", "ranges"]
        for example, role in zip(rest, itertools.cycle(turns), strict=False):
            roles[role].append(example)
        return cls(**{role: spread(found, MOST[role]) for role, found in roles.items()})

    def everything(self) -> list[Example]:
        return sorted([*self.ranges, *self.search, *self.verdict], key=lambda example: example.path)


def spread(examples: list[Example], most: int) -> list[Example]:
    return examples if len(examples) <= most else [examples[i * len(examples) // most] for i in range(most)]


class Planner:
    """Its reference is the float graph, which export has already checked against PyTorch and which runs faster."""

    def __init__(self, spec: ModelSpec, models: Mapping[str, ir.Model], targets: list[str], split: Split) -> None:
        self.spec, self.models, self.split, self.metric = spec, models, split, metric_for(spec.task, spec.settings)
        self.targets = [name for name in targets if TARGETS[name].takes_int8]
        self.held_out = split.search or split.ranges
        self._float = next(iter(self._open(None, self.targets[:1]).values()))
        self._task, self._answers = self.metric.task_on(self._float), {}

    def calibrate(self) -> Plan:
        return calibrate(self.models, self._calls, self.spec.name, self.spec.weights)

    @cached_property
    def has_evidence(self) -> bool:
        """Whether both the samples for ranges and those for the search show what the model looks for."""
        return all(
            self._drop(self._float, part, labels=False) is not None for part in (self.split.ranges, self.held_out)
        )

    def search(self, plan: Plan, max_drop: float) -> Plan:
        few = spread(self.held_out, RANKING_SAMPLES)

        def harm(chosen: Run) -> float:
            sessions = next(iter(self._open(plan.with_int8(set(chosen)), self.targets[:1]).values()))
            return self._drop(sessions, few, labels=False) or 0

        candidates = plan.int8_layers()
        saved = time_saved(self.models, candidates)
        chosen = search(saved, harm, lambda chosen: self.fits(plan.with_int8(set(chosen)), max_drop))
        log.info("INT8 keeps the budget in %d of %d layers.", len(chosen), len(candidates))
        return plan.with_int8(set(chosen))

    def fits(self, plan: Plan, max_drop: float) -> bool:
        """On every engine, on the held-out samples and on the others too, with one standard error to spare."""
        opened = self._open(plan, self.targets).values()
        parts = [self.held_out, spread(self.split.ranges, MOST["search"])]
        return all((self._drop(sessions, part) or 0) <= max_drop for part in parts for sessions in opened)

    def with_evidence(self, plan: Plan, max_drop: float) -> Plan:
        opened = self._open(None, self.targets) | self._open(plan, self.targets)
        parities = {name: Parity(sessions, self.metric) for name, sessions in opened.items()}
        calls: list[Call] = []
        task = self.metric.task_on(recording(self._float, calls))
        for example in track(self.held_out, "Measuring the plan"):
            calls.clear()
            answer = task(inputs := task.prepare([example.path]))
            for parity in parities.values():
                parity.compare(inputs, answer, calls, example.label)
        int8 = {name: parity for name, parity in parities.items() if "int8" in name}
        own = [call for sample in own_samples(self.spec) for call in sample.calls]
        evidence = Evidence(
            machine=this_machine(),
            engines=[backend_for(target).version for target in self.targets],
            metric=self.metric.description,
            max_drop=max_drop,
            calibration_samples=len(self.split.ranges),
            search_samples=len(self.held_out),
            drops={name: drop.mean for name, parity in parities.items() if (drop := parity.gated.drop())},
            milliseconds={name: round(parity.milliseconds, 2) for name, parity in parities.items()},
            expected={name: parity.on_data.summary() for name, parity in int8.items()},
            expected_on_examples={name: Deviations().replay(opened[name], own).summary() for name in int8},
        )
        return replace(plan, evidence=evidence)

    def _open(self, plan: Plan | None, targets: list[str]) -> dict[str, Sessions]:
        files, precision = Files(), "int8" if plan else "fp32"
        variants = files.add_variants(encoded(self.models, precision, plan), targets, precision)
        return {variant.name: open_variant(variant, files.contents.__getitem__, 1) for variant in reversed(variants)}

    def _calls(self, description: str) -> Iterator[Call]:
        calls: list[Call] = []
        task = self.spec.task_on(recording(self._float, calls))
        for example in track(self.split.ranges, description):
            calls.clear()
            task(task.prepare([example.path]))
            yield from calls

    def _drop(self, sessions: Sessions, examples: Iterable[Example], labels: bool = True) -> float | None:
        task, comparison = self.metric.task_on(sessions), Comparison(self.metric)
        for example in examples:
            inputs = task.prepare([example.path])
            comparison.add(task(inputs), self._answer(example, inputs), example.label if labels else None)
        drop = comparison.drop()
        return drop and drop.mean + drop.standard_error

    def _answer(self, example: Example, inputs: Sequence) -> object:
        if example.path not in self._answers:
            self._answers[example.path] = self._task(inputs)
        return self._answers[example.path]
