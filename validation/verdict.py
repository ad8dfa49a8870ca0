"""When a variant passes, and how a report says so."""

from ..runtime.bundle import Variant
from ..runtime.samples import failures
from .parity import Parity
from .report import VariantReport

FEW_SAMPLES = 30
GROSS = 5  # budgets of disagreement with the reference, which confirm a drop that few labels leave unsure


def conclude(report: VariantReport, variant: Variant, parity: Parity, max_drop: float) -> None:
    report.milliseconds, report.outputs = parity.milliseconds, parity.gaps(variant)
    report.drop, report.disagreement = parity.gated.drop(), parity.agreement.drop()
    if parity.labelled.pairs:
        report.figures = parity.labelled.metric.figures([ours for _, ours in parity.labelled.pairs])
    report.failures += failures(report.outputs)
    drop, apart = report.drop, report.disagreement
    if drop and (drop.low > max_drop or (drop.mean > max_drop and apart and apart.low > GROSS * max_drop)):
        report.failures.append(f"it drops {drop.mean:.3g} of the metric, past the budget of {max_drop:g}")


def verdict(reports: list[VariantReport], max_drop: float, samples: int) -> str:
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


def caveats(reports: list[VariantReport], max_drop: float, located: bool) -> list[str]:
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
