"""Where an export's plan comes from: the user's file, their data, the model's shipped plan, or nowhere."""

from msgspec.structs import replace

from ..calibration.plan import Plan
from ..runtime.errors import AlightError
from ..runtime.progress import log
from .assemble import Contents
from .planning import Planner, Split


def choose_plan(contents: Contents, split: Split, given: Plan | None, keep_float: list[str]) -> Plan | None:
    """None means float only, which is an error if INT8 was asked for."""
    planner = Planner(contents.spec, contents.models, contents.targets, split) if split.ranges else None
    if planner and not planner.has_evidence:
        log.warning("Too few of these samples show what the model looks for to calibrate on.")
        planner = None
    if given:
        plan = _keeping(given, keep_float)
        if planner is None:
            return _within_budget(plan, contents.max_drop, "This plan")
        # A plan that misses the budget keeps its old evidence, against which validation finds and locates the fault.
        sound = planner.fits(plan, contents.max_drop)
        return planner.with_evidence(plan, contents.max_drop) if sound or not plan.evidence else plan
    if planner:
        plan = planner.search(_keeping(planner.calibrate(), keep_float), contents.max_drop)
        if plan.int8_layers():
            return planner.with_evidence(plan, contents.max_drop)
        return _float_only(contents, f"A budget of {contents.max_drop:g} is impossible in INT8: no layer keeps it")
    shipped = contents.spec.plan and contents.spec.plan.is_file() and Plan.read(contents.spec.plan)
    if shipped and shipped.weights == contents.spec.weights:
        log.info("Using the plan that ships with %s. --data calibrates on your own samples.", contents.spec.name)
        return _within_budget(_keeping(shipped, keep_float), contents.max_drop, "The shipped plan")
    if keep_float:
        raise AlightError("--keep-float needs --data or --plan: these weights have no plan.")
    return _float_only(contents, "These weights have no plan, and INT8 needs real samples from --data to make one")


def _keeping(plan: Plan, keep_float: list[str]) -> Plan:
    plan = replace(plan, keep_float=[*plan.keep_float, *keep_float])
    if keep_float and not plan.int8_layers():
        raise AlightError("--keep-float leaves no layer in INT8. Use --precision fp32 for that.")
    return plan


def _within_budget(plan: Plan, max_drop: float, source: str) -> Plan:
    if plan.evidence and max_drop < plan.evidence.max_drop:
        raise AlightError(
            f"{source} was made for a budget of {plan.evidence.max_drop:g}, and cannot vouch for {max_drop:g}. "
            "Pass --data to search for a plan that keeps it, or --precision fp32."
        )
    return plan


def _float_only(contents: Contents, cause: str) -> None:
    if contents.precision == "int8":
        raise AlightError(f"{cause}.")
    log.warning("%s. The bundle is float only.", cause)
