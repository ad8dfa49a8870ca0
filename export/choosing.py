"""Where an export's plan comes from: the user's file, their data, the model's shipped plan, or nowhere."""

from typing import NamedTuple

from msgspec.structs import replace

from ..calibration.plan import Plan
from ..runtime.errors import AlightError
from ..runtime.progress import log
from .contents import Contents
from .planning import Planner
from .split import Split


class Chosen(NamedTuple):
    plan: Plan | None  # None means float only
    from_data: bool = False  # so that only the samples kept for the verdict are unseen


def choose_plan(contents: Contents, split: Split, given: Plan | None, keep_float: list[str]) -> Chosen:
    spec, budget = contents.spec, contents.max_drop
    planner = Planner(contents, split) if split.ranges else None
    if planner and not planner.has_enough_samples():
        needed = 4 * planner.metric.fewest
        log.warning("Calibration takes about %d samples that show what the model looks for, and has fewer.", needed)
        planner = None
    if given:
        plan = _keeping(given, keep_float)
        if planner and (not plan.evidence or planner.fits(plan, budget)):
            return Chosen(planner.with_evidence(plan, budget), from_data=True)
        if planner:  # it keeps its old evidence, against which validation finds and locates a fault
            log.warning("This plan misses the budget of %g on your samples, so it keeps its old evidence.", budget)
        return Chosen(_within_budget(plan, budget, "This plan"))
    if planner:
        plan = planner.search(_keeping(planner.calibrate(), keep_float), budget)
        if plan.int8_layers():
            return Chosen(planner.with_evidence(plan, budget), from_data=True)
        return _float_only(contents, f"A budget of {budget:g} is impossible in INT8: no layer keeps it")
    shipped = spec.plan and spec.plan.is_file() and Plan.read(spec.plan)
    if shipped and shipped.weights == spec.weights:
        log.info("Using the plan that ships with %s.%s", spec.name, "" if split.ranges else " --data makes your own.")
        return Chosen(_within_budget(_keeping(shipped, keep_float), budget, "The shipped plan"))
    if keep_float:
        raise AlightError("--keep-float needs --data or --plan: these weights have no plan.")
    return _float_only(contents, "These weights have no plan, and INT8 needs real samples from --data to make one")


def _keeping(plan: Plan, keep_float: list[str]) -> Plan:
    plan = replace(plan, keep_float=[*plan.keep_float, *keep_float])
    if (keep_float or plan.evidence) and not plan.int8_layers():
        raise AlightError("The plan and --keep-float leave no layer in INT8. Use --precision fp32 for that.")
    return plan


def _within_budget(plan: Plan, max_drop: float, source: str) -> Plan:
    if plan.evidence and max_drop < plan.evidence.max_drop:
        raise AlightError(
            f"{source} was made for a budget of {plan.evidence.max_drop:g}, and cannot vouch for {max_drop:g}. "
            "Pass --data without --plan to search for one that keeps it, or --precision fp32."
        )
    return plan


def _float_only(contents: Contents, cause: str) -> Chosen:
    if contents.precision == "int8":
        raise AlightError(f"{cause}.")
    log.warning("%s. The bundle is float only.", cause)
    return Chosen(None)
