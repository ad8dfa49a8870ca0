"""The steps of an export, in order. A bundle takes its place only once it has passed validation."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..calibration.peaks import note_peaks
from ..calibration.plan import FORMAT, Plan
from ..models import ModelLike, load_model
from ..models.declaration import Declaration
from ..runtime.bundle import PRECISIONS
from ..runtime.checks import check_choice
from ..runtime.errors import AlightError, CheckFailed
from ..runtime.files import PathLike, staged
from ..runtime.formats import encode_document
from ..runtime.progress import log, track
from ..validation.data import Example, check_readable, fitting_labels, read_data, spread
from ..validation.metrics import Scorer, metric_for
from ..validation.page import write_page
from ..validation.report import Report
from ..validation.validate import PICTURES, judge
from .assemble import REPORTS, assemble, check_replaceable
from .capture import capture
from .choosing import Chosen, choose_plan
from .contents import Contents, wanted_variants
from .passes import optimise
from .refusals import naming_other_targets
from .samples import own_samples, users_samples
from .split import Split
from .targets import TARGETS

WATCHED = 8  # of the samples, to see which values half precision cannot hold
FINEST_BUDGET = 1e-4  # the results of float32 engines differ from one another by a tenth of this


class Exported(NamedTuple):
    path: Path
    report: Report


class ExportFailed(CheckFailed):
    def __init__(self, report: Report, page: Path) -> None:
        drawn = f", which draws {len(report.pictures)} of your samples" if report.pictures else ""
        super().__init__(f"{report.verdict} No bundle was written. The report is {page}{drawn}.")
        self.report = report


def export(
    model: ModelLike,
    output: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    data: PathLike | None = None,
    size: int | tuple[int, int] | None = None,
    targets: Sequence[str] | None = None,
    precision: str = "auto",
    max_drop: float = 0.01,
    plan: PathLike | None = None,
    keep_float: Sequence[str] = (),
    samples: int = 2,
    metric: Scorer | str | None = None,
    **declared: Any,
) -> Exported:
    """Export a built-in model, `file.py:function`, or `(module, example_inputs)`.

    `size` is the input's side, or its width and height. At most `samples` of the files in `data` go into the bundle.
    Your own model takes pictures if you declare `mean` and `std`, and perhaps `fit`, `crop`, `resample`, `task` and
    `classes`.
    """
    for name in declared:
        check_choice("option", name, ["targets", *(item.name for item in fields(Declaration))])
    targets = [targets] if isinstance(targets, str) else targets
    chosen = [name for name in TARGETS if name in (targets or TARGETS)]
    _check_options(targets or chosen, precision, max_drop, samples, bool(plan or keep_float))
    path = Path(output or f"{_stem(model)}.alight")
    check_replaceable(path)
    spec = load_model(model, weights, Declaration((size, size) if isinstance(size, int) else size, **declared))
    given = None if plan is None else Plan.read(Path(plan), spec.weights)
    measure = metric_for(spec.task, spec.settings, metric)
    examples = [] if data is None else read_data(data, measure)
    check_readable(Split.of(examples, measure).everything(), spec.task_on({}))
    split = Split.of(fitting_labels(examples, measure, spec.sessions), measure)
    networks, plan_format = track(spec.networks.items(), "Capturing"), given.format if given else FORMAT
    models = {name: optimise(capture(network), plan_format) for name, network in networks}
    contents = Contents(spec, measure, models, chosen, precision, max_drop, own_samples(spec))
    with naming_other_targets(contents):
        return _write(path, contents, split, given, list(keep_float), samples, len(examples))


def _write(
    path: Path, contents: Contents, split: Split, given: Plan | None, keep_float: list[str], samples: int, total: int
) -> Exported:
    spec, chosen, precision = contents.spec, contents.targets, contents.precision
    if "jetson" in chosen and precision != "fp32":
        seen = contents.samples + users_samples(spec, spread(split.ranges, WATCHED), WATCHED)
        for name, model_graph in contents.models.items():
            note_peaks(model_graph, (call.inputs for sample in seen for call in sample.calls if call.network == name))

    found = Chosen(None)
    if precision in ("auto", "int8"):
        if total:  # the search takes the float graph for PyTorch
            with tempfile.TemporaryDirectory() as folder:
                floats = assemble(Path(folder), replace(contents, precision="fp32"))
                _require(judge(floats, spec, contents.metric, []), path)
        found = choose_plan(contents, split, given, keep_float)
    if (
        precision == "int8"
        and "jetson" in chosen
        and ("jetson", "int8") not in wanted_variants(replace(contents, plan=found.plan))
    ):
        _without_jetson_int8(chosen)
    contents, unseen = replace(contents, plan=found.plan), split.for_verdict(found.from_data)
    if stored := users_samples(spec, split.search or split.ranges, samples):
        contents = replace(contents, samples=stored, users_samples=True)

    with staged(path) as draft:
        report = _build(draft, contents, unseen, PICTURES if samples else 0)
        if lesser := _failed_extras(report, precision):
            log.warning("The bundle goes without %s. %s", ", ".join(map("/".join, sorted(lesser))), report.verdict)
            shutil.rmtree(draft)
            report = _build(draft, contents := replace(contents, left_out=lesser), unseen, PICTURES if samples else 0)
        if not report.passed and precision == "auto" and not given and _only_over_budget(report):
            log.warning("INT8 misses the budget on unseen samples, so the bundle is float only. %s", report.verdict)
            shutil.rmtree(draft)
            report = _build(draft, replace(contents, plan=None), unseen, PICTURES if samples else 0)
        _require(report, path)
        check_replaceable(path)
    _failure_page(path).unlink(missing_ok=True)
    if total:
        message = "%d of your %d samples are in the bundle for self-tests, and %d are drawn in its report."
        log.info(f"{message} --samples 0 keeps them out.", len(stored), total, len(report.pictures))
    return Exported(path, report)


def _stem(model: ModelLike) -> str:
    if isinstance(model, str):
        return Path(model.rpartition(":")[0] or model).stem
    return type(model[0] if isinstance(model, tuple) else model).__name__.lower()


def _check_options(targets: Sequence[str], precision: str, max_drop: float, samples: int, planned: bool) -> None:
    for target in targets:
        check_choice("target", target, TARGETS)
    check_choice("precision", precision, ("auto", *PRECISIONS))
    if not FINEST_BUDGET <= max_drop < 1:
        raise AlightError(
            f"A budget of {max_drop:g} is impossible: --max-drop is a share of the metric, from {FINEST_BUDGET:g}, "
            "where float itself differs between engines, to below 1. One point is 0.01."
        )
    if not 0 <= samples <= 16:
        raise AlightError(f"--samples is a number from 0 to 16, not {samples}.")
    if planned and precision in ("fp32", "fp16"):
        raise AlightError(f"--plan and --keep-float are for INT8, and do nothing with --precision {precision}.")


def _without_jetson_int8(targets: list[str]) -> None:
    cause = "The plan was not measured for the jetson target, or leaves it no layer in INT8"
    if targets == ["jetson"]:
        raise AlightError(f"{cause}. Pass --data, or --precision auto.")
    log.warning("%s, so a Jetson's GPU runs this bundle only if `load` is given another precision.", cause)


def _build(folder: Path, contents: Contents, examples: list[Example], pictures: int) -> Report:
    report = judge(assemble(folder, contents), contents.spec, contents.metric, examples, pictures)
    as_json, as_page = (folder / name for name in REPORTS)
    as_json.write_bytes(encode_document(report.without_pictures()))
    write_page(as_page, report)
    return report


def _failed_extras(report: Report, precision: str) -> frozenset[tuple[str, str]]:
    """A Jetson's quicker precisions that were not asked for, and failed where its float32 passed."""
    failed = {("jetson", v.precision) for v in report.variants if v.name.startswith("jetson") and v.failures}
    return frozenset(() if ("jetson", "fp32") in failed else failed - {("jetson", precision)})


def _only_over_budget(report: Report) -> bool:
    """Every file is sound, and INT8 merely loses more on the unseen samples than it did in the search."""
    failed = [variant for variant in report.variants if variant.failures]
    return all(v.precision == "int8" and v.outputs and all(gap.passed for gap in v.outputs.values()) for v in failed)


def _require(report: Report, path: Path) -> None:
    if not report.passed:
        write_page(_failure_page(path), report)
        raise ExportFailed(report, _failure_page(path))


def _failure_page(path: Path) -> Path:
    return path.resolve().with_name(f"{path.resolve().name}.failed.html")
