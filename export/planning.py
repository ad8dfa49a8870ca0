"""Makes a plan from data, and measures it on the engines that will run it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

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
from ..validation.data import Example, spread
from ..validation.drop import Comparison
from ..validation.metrics import metric_for
from ..validation.parity import Parity
from .samples import own_samples
from .split import Split
from .targets import TARGETS, Files, encoded

RANKING_SAMPLES, EVIDENCE_SAMPLES = 32, 128


class Planner:
    """Its reference is the float graph, which export has already checked against PyTorch and which runs faster."""

    def __init__(self, spec: ModelSpec, models: Mapping[str, ir.Model], targets: list[str], split: Split) -> None:
        self.spec, self.models, self.split, self.metric = spec, models, split, metric_for(spec.task, spec.settings)
        self.targets = [name for name in targets if TARGETS[name].takes_int8]
        self._float = next(iter(self._open(None, self.targets[:1]).values()))
        self._task, self._answers = self.metric.task_on(self._float), {}

    def calibrate(self) -> Plan:
        return calibrate(self.models, self._calls, self.spec.name, self.spec.weights)

    def has_enough_samples(self) -> bool:
        """For the search and for the ranges, of those that show what the model looks for; and any for the verdict."""

        def enough(examples: list[Example]) -> bool:
            answers = (self._answer(example, self._task.prepare(example.inputs)) for example in examples)
            telling = (answer for answer in answers if self.metric.record(answer, answer, None) is not None)
            return len(list(itertools.islice(telling, self.metric.fewest))) == self.metric.fewest

        return bool(self.split.verdict) and enough(self.split.search) and enough(self.split.ranges)

    def search(self, plan: Plan, max_drop: float) -> Plan:
        few = [
            self._task.excerpt(self._task.prepare(item.inputs)) for item in spread(self.split.search, RANKING_SAMPLES)
        ]
        answers = [self._task(inputs) for inputs in few]

        def harm(chosen: Run) -> float:
            sessions = next(iter(self._open(plan.with_int8(set(chosen)), self.targets[:1]).values()))
            task, comparison = self.metric.task_on(sessions), Comparison(self.metric)
            for inputs, answer in zip(few, answers, strict=True):
                comparison.add(task(inputs), answer, None)
            return _with_margin(comparison)

        candidates = plan.int8_layers()
        saved = time_saved(self.models, candidates)
        chosen = search(saved, harm, lambda chosen: self.fits(plan.with_int8(set(chosen)), max_drop))
        log.info("INT8 keeps the budget in %d of %d layers.", len(chosen), len(candidates))
        return plan.with_int8(set(chosen))

    def fits(self, plan: Plan, max_drop: float) -> bool:
        """On every engine, on the held-out samples and on the others too, with one standard error to spare."""
        tasks = [self.metric.task_on(sessions) for sessions in self._open(plan, self.targets).values()]

        def worst_drop(examples: list[Example]) -> float:
            comparisons = [Comparison(self.metric) for _ in tasks]
            for example in track(examples, "Trying a plan"):
                answer = self._answer(example, inputs := self._task.prepare(example.inputs))
                for task, comparison in zip(tasks, comparisons, strict=True):
                    comparison.add(task(inputs), answer, example.label)
            return max(map(_with_margin, comparisons))

        parts = [self.split.search, spread(self.split.ranges, self.metric.samples)]
        return all(worst_drop(part) <= max_drop for part in parts)

    def with_evidence(self, plan: Plan, max_drop: float) -> Plan:
        opened = self._open(None, self.targets) | self._open(plan, self.targets)
        parities = {name: Parity(sessions, self.metric) for name, sessions in opened.items()}
        calls: list[Call] = []
        task = self.metric.task_on(recording(self._float, calls))
        for example in track(examples := spread(self.split.search, EVIDENCE_SAMPLES), "Measuring the plan"):
            calls.clear()
            answer = task(inputs := task.prepare(example.inputs))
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
            search_samples=len(examples),
            drops={name: drop.mean for name, parity in parities.items() if (drop := parity.gated.drop())},
            milliseconds={name: round(parity.milliseconds, 2) for name, parity in parities.items()},
            expected={name: parity.on_telling.summary() for name, parity in int8.items()},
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
            task(task.prepare(example.inputs))
            yield from calls

    def _answer(self, example: Example, inputs: Sequence) -> object:
        if example.paths not in self._answers:
            self._answers[example.paths] = self._task(inputs)
        return self._answers[example.paths]


def _with_margin(comparison: Comparison) -> float:
    drop = comparison.drop()
    return drop.mean + drop.standard_error if drop else 0
