"""Every variant in a bundle against PyTorch, from files to final results."""

from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from ..models import ModelLike
from ..runtime.backends import MissingBackend, Sessions
from ..runtime.bundle import Bundle
from ..runtime.errors import AlightError
from ..runtime.files import PathLike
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
from .parity import Parity, compare_all
from .pictures import WorstSamples
from .report import Report, VariantReport
from .verdict import caveats, conclude, verdict

if TYPE_CHECKING:
    from ..models.spec import ModelSpec

PICTURES = 3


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
        found = compare_all(parities, inputs, answer, calls, example.label)
        name = max(found, key=lambda key: found[key][1])
        worst.offer(example.name, name, found[name][1], inputs, answer, found[name][0])

    examined = [variant for variant in manifest.variants if variant.name in parities]
    for variant in examined:
        conclude(reports[variant.name], variant, parities[variant.name], manifest.max_drop)
    labelled = [
        pair[0] for parity in list(parities.values())[:1] for pair in parity.labelled.pairs if pair[0] is not None
    ]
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
        verdict=verdict(list(reports.values()), manifest.max_drop, len(examples)),
        notes=notes + caveats(list(reports.values()), manifest.max_drop, located=spec is not None),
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
