"""Makes a plan from data, and measures it on the engines that will run it."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from ..calibration.calibrate import calibrate
from ..calibration.plan import Evidence, LayerId, Plan
from ..calibration.savings import time_saved
from ..calibration.search import Run, search
from ..graph.deform import has_deform
from ..runtime.backends import Session, Sessions
from ..runtime.bundle import Variant
from ..runtime.machine import this_machine
from ..runtime.networks import open_variant
from ..runtime.progress import log, track
from ..runtime.samples import Call, Deviations, recording
from ..validation.data import Example, spread
from ..validation.drop import Comparison
from ..validation.engines import host_engine
from ..validation.parity import Parity, at_once, compare_all
from .contents import Contents
from .samples import own_samples
from .split import Split
from .targets import Files

RANKING_SAMPLES, EVIDENCE_SAMPLES = 32, 128


class Planner:
    """Its reference is the float graph, which export has already checked against PyTorch and which runs faster."""

    def __init__(self, contents: Contents, split: Split) -> None:
        self.spec, self.models, self.metric, self.split = contents.spec, contents.models, contents.metric, split
        self.targets = targets = contents.targets
        self._searched = [name for name in targets if name != "jetson"] or targets  # a Jetson may need more in float
        self._deforms, self._last = any(map(has_deform, self.models.values())), {}
        self._float = next(iter(self._open(None, self._searched[:1]).values()))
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
        return plan.with_int8(self._search(plan, max_drop, self._searched))

    def _for_jetson(self, plan: Plan, max_drop: float) -> Plan:
        """Its symmetric INT8 has a bit less after a ReLU, and one scale for all tokens."""
        if "jetson" not in self.targets or "jetson" in self._searched:
            return plan
        chosen = self._search(plan.on_jetson(), max_drop, ["jetson"])
        return replace(plan, jetson_float=[":".join(key) for key in plan.int8_layers() if key not in chosen])

    def _search(self, plan: Plan, max_drop: float, targets: list[str]) -> set[LayerId]:
        @functools.cache
        def few() -> list[tuple[Sequence, object]]:
            prepared = (self._task.prepare(item.inputs) for item in spread(self.split.search, RANKING_SAMPLES))
            return [(inputs, self._task(inputs)) for inputs in map(self._task.excerpt, prepared)]

        def harm(chosen: Run) -> float:
            sessions = next(iter(self._open(plan.with_int8(set(chosen)), targets[:1]).values()))
            task, comparison = self.metric.task_on(sessions), Comparison(self.metric)
            for inputs, answer in few():
                comparison.add(task(inputs), answer, None)
            return _with_margin(comparison)

        candidates = plan.int8_layers()
        saved = time_saved(self.models, candidates)
        chosen = search(saved, harm, lambda chosen: self.fits(plan.with_int8(set(chosen)), max_drop, targets))
        log.info("INT8 keeps the budget in %d of %d layers on %s.", len(chosen), len(candidates), " and ".join(targets))
        return set(chosen)

    def fits(self, plan: Plan, max_drop: float, targets: list[str] | None = None) -> bool:
        """On every engine, on the held-out samples and on the others too, with one standard error to spare."""
        tasks = [self.metric.task_on(sessions) for sessions in self._open(plan, targets or self._searched).values()]

        def worst_drop(examples: list[Example]) -> float:
            comparisons = [Comparison(self.metric) for _ in tasks]
            for example in track(examples, "Trying a plan"):
                answer = self._answer(example, inputs := self._task.prepare(example.inputs))
                for result, comparison in zip(at_once(tasks, inputs), comparisons, strict=True):
                    comparison.add(result, answer, example.label)
            return max(map(_with_margin, comparisons))

        parts = [self.split.search, spread(self.split.ranges, self.metric.samples)]
        return all(worst_drop(part) <= max_drop for part in parts)

    def with_evidence(self, plan: Plan, max_drop: float) -> Plan:
        plan = self._for_jetson(plan, max_drop)
        opened = self._open(None, self._searched) | self._open(plan, self.targets)
        parities = {name: Parity(sessions, self.metric) for name, sessions in opened.items()}
        calls: list[Call] = []
        task = self.metric.task_on(recording(self._float, calls))
        for example in track(examples := spread(self.split.search, EVIDENCE_SAMPLES), "Measuring the plan"):
            calls.clear()
            answer = task(inputs := task.prepare(example.inputs))
            compare_all(parities, inputs, answer, calls, example.label)
        int8 = {name: parity for name, parity in parities.items() if "int8" in name}
        own = [call for sample in own_samples(self.spec) for call in sample.calls]
        evidence = Evidence(
            machine=this_machine(),
            engines=[host_engine(target, simulate=True)[1] for target in self.targets],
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
        opened: dict[str, Any] = {}
        for target, network in itertools.product(reversed(targets), self.models):
            for form, session in self._open_network(plan, target, network).items():
                name = Variant(target, "int8" if plan else "fp32", {}, form).name
                opened.setdefault(name, {})[network] = session
        return opened

    def _open_network(self, plan: Plan | None, target: str, network: str) -> dict[str, Session]:
        """In each form. The last of each network is kept, as a search varies one network at a time."""
        chosen = plan and (plan.on_jetson() if target == "jetson" else plan).int8_layers()
        key = target, None if chosen is None else [name for owner, name in chosen if owner == network]
        if network not in self._last or self._last[network][0] != key:
            self._last.pop(network, None)  # to make room
            files, opener = Files(), host_engine(target, simulate=True)[0]
            variants = files.add_variants(
                {network: self.models[network]}, [target], "int8" if plan else "fp32", plan, self._deforms
            )
            sessions = {
                variant.form: open_variant(variant, files.contents.__getitem__, 1, opener)[network]
                for variant in reversed(variants)
                if variant.form != "plugin"  # simulated, it is the plain form with other roundings
            }
            self._last[network] = key, sessions
        return self._last[network][1]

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
