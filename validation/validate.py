"""Every variant in a bundle against PyTorch, from files to final results."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from ..models import ModelLike
from ..runtime.backends import MissingBackend, Sessions
from ..runtime.bundle import Bundle, Variant
from ..runtime.errors import AlightError
from ..runtime.jetson import is_jetson
from ..runtime.machine import this_machine
from ..runtime.networks import EngineRefuses, open_variant
from ..runtime.progress import log, track
from ..runtime.samples import Call, recording, stored_samples
from ..runtime.tasks import make_task
from .data import Example, fitting_labels, own_split, read_data
from .engines import host_engine
from .metrics import Metric, Scorer, metric_for
from .original import original
from .parity import Parity
from .pictures import WorstSamples
from .report import Report, VariantReport

if TYPE_CHECKING:
    from ..models.spec import ModelSpec

PathLike = str | os.PathLike[str]
FEW_SAMPLES = 30
PICTURES = 3
GROSS = 5  # budgets of disagreement with the reference, which confirm a drop that few labels leave unsure


def validate(
    path: PathLike,
    data: PathLike | None = None,
    *,
    model: "ModelLike | None" = None,
    weights: PathLike | None = None,
    metric: Scorer | str | None = None,
) -> Report:
    """`model`, `weights` and `metric` are what export was given; a built-in model as it ships needs none."""
    bundle = Bundle.open(path)
    bundle.verify()
    if data is not None and bundle.manifest.metric and metric is None:
        raise AlightError(f"This bundle's budget is in {bundle.manifest.metric}, so --data needs that --metric too.")
    measure = metric_for(bundle.manifest.task, bundle.manifest.settings, metric)
    rest, held_out = own_split([] if data is None else read_data(data, measure))
    if held_out:
        log.info("Using the %d samples of the data's held-out split, and not the other %d.", len(held_out), len(rest))
    on_gpu = [variant for variant in bundle.manifest.variants if variant.target == "jetson"]
    if is_jetson() and on_gpu:  # what serves here; a missing GPU is then an error, and no mere note
        bundle = replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, variants=on_gpu))
    return judge(bundle, original(bundle, model, weights), measure, held_out or rest)


def judge(
    bundle: Bundle, spec: "ModelSpec | None", metric: Metric, examples: list[Example], pictures: int = PICTURES
) -> Report:
    manifest, notes = bundle.manifest, []
    reports, parities, stored = {}, {}, stored_samples(bundle)
    for variant in manifest.variants:
        try:
            opener, engine = host_engine(variant.target)
        except (MissingBackend, ImportError) as error:
            notes.append(f"{variant.name} was not checked: {error}")
            continue
        report = VariantReport(name=variant.name, precision=variant.precision, engine=engine, size=bundle.size(variant))
        reports[variant.name] = report
        try:
            parity = Parity(open_variant(variant, bundle.read, 1, opener), metric)
            for sample in stored:
                parity.on_samples.replay(parity.sessions, sample.calls)
                parity.run(sample.inputs)
            parities[variant.name] = parity
        except EngineRefuses as error:
            report.failures.append(f"its engine refuses {error}")
    if not reports:
        raise MissingBackend(" ".join(notes))

    worst = WorstSamples(make_task(manifest.task, {}, manifest.settings), pictures if parities else 0)
    reference, sessions = _reference(bundle, spec, parities) if examples else ("PyTorch's stored answers", {})
    calls: list[Call] = []
    task = metric.task_on(recording(sessions, calls))
    for example in track(fitting_labels(examples, metric, sessions) if parities else [], "Validating"):
        calls.clear()
        answer = task(inputs := task.prepare(example.inputs))
        found = {name: parity.compare(inputs, answer, calls, example.label) for name, parity in parities.items()}
        name = max(found, key=lambda key: found[key][1])
        worst.offer(example.name, name, found[name][1], inputs, answer, found[name][0])

    examined = [variant for variant in manifest.variants if variant.name in parities]
    for variant in examined:
        _conclude(reports[variant.name], variant, parities[variant.name], manifest.max_drop)
    labelled = [pair[0] for parity in list(parities.values())[:1] for pair in parity.labelled.pairs]
    parities.clear()  # their engines make room for those that show each layer
    for variant in examined:
        report = reports[variant.name]
        if spec and (report.failures or variant.precision == "int8"):
            from .layers import find_culprit, layer_errors

            report.layers = layer_errors(bundle, variant, spec, [call for sample in stored for call in sample.calls])
            report.culprit = find_culprit(report) if report.failures else None
    return Report(
        model=manifest.model,
        passed=not any(report.failures for report in reports.values()),
        verdict=_verdict(list(reports.values()), manifest.max_drop, len(examples)),
        notes=notes + _caveats(list(reports.values()), manifest.max_drop, located=spec is not None),
        reference=reference,
        metric=metric.description,
        max_drop=manifest.max_drop,
        samples=len(examples),
        labelled=len(labelled),
        reference_figures=metric.figures(labelled) if labelled else {},
        variants=list(reports.values()),
        machine=this_machine(),
        pictures=worst.pictures,
    )


def _reference(bundle: Bundle, spec: "ModelSpec | None", parities: dict[str, Parity]) -> tuple[str, Sessions]:
    if spec:
        return "PyTorch", spec.sessions
    for variant in bundle.manifest.variants:
        if variant.precision == "fp32" and variant.name in parities:
            return f"{variant.name}, itself checked against PyTorch's stored answers", parities[variant.name].sessions
    raise AlightError(
        "Validating this bundle on data needs its PyTorch model: pass --model or --weights, as for export."
    )


def _conclude(report: VariantReport, variant: Variant, parity: Parity, max_drop: float) -> None:
    report.milliseconds, report.outputs = parity.milliseconds, parity.gaps(variant)
    report.drop, report.disagreement = parity.gated.drop(), parity.agreement.drop()
    if parity.labelled.pairs:
        report.figures = parity.labelled.metric.figures([ours for _, ours in parity.labelled.pairs])
    for name, gap in report.outputs.items():
        if not gap.passed:
            report.failures.append(f"{name} is off by {gap.deviation:.3g}, past {gap.limit:.3g}")
    drop, apart = report.drop, report.disagreement
    if drop and (drop.low > max_drop or (drop.mean > max_drop and apart and apart.low > GROSS * max_drop)):
        report.failures.append(f"it drops {drop.mean:.3g} of the metric, past the budget of {max_drop:g}")


def _verdict(reports: list[VariantReport], max_drop: float, samples: int) -> str:
    if failed := [report for report in reports if report.failures]:
        causes = (
            f"{report.name}: {'; '.join(report.failures)}."
            + (f" The error first grows at {report.culprit}." if report.culprit else "")
            for report in failed
        )
        return f"Failed. {' '.join(causes)}"
    drops = [report.drop for report in reports if report.drop]
    if not drops:
        cause = f"none of the {samples} samples shows what the model looks for" if samples else "there was no data"
        return f"Passed, but only the networks' raw outputs were checked: {cause}."
    worst = max(drops, key=lambda drop: drop.mean)
    outcome = "Passed on" if worst.mean <= max_drop else "Passed, but inconclusively: the budget may be missed on these"
    figures = f"The largest drop, with its 90% interval, is {worst}; the budget is {max_drop:g}."
    return f"{outcome} {worst.samples} samples. {figures}"


def _caveats(reports: list[VariantReport], max_drop: float, located: bool) -> list[str]:
    notes, drops = [], {report.name: report.drop for report in reports if report.drop}
    if drops and (count := min(drop.samples for drop in drops.values())) < FEW_SAMPLES:
        notes.append(f"Few samples ({count}) bear on the metric, so the verdict is uncertain.")
    if unsure := [name for name, drop in drops.items() if drop.low <= max_drop < drop.high]:
        notes.append(f"The budget lies within the interval of {', '.join(unsure)}; more data would settle it.")
    if not located and any(report.failures for report in reports):
        notes.append(
            "To find the layer at fault, install the export extra and pass --model or --weights as for export."
        )
    if any(report.engine.startswith("simulated") for report in reports):
        notes.append(
            "The jetson graphs' arithmetic was simulated on this CPU, which says nothing of TensorRT or a board."
        )
    return notes
