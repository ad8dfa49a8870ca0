"""What goes into a bundle, and so which variants it gets."""

from collections.abc import Mapping
from dataclasses import dataclass

import onnx_ir as ir

from ..calibration.plan import Plan
from ..models.spec import ModelSpec
from ..runtime.samples import Sample
from ..validation.metrics import Metric


@dataclass(frozen=True)
class Contents:
    spec: ModelSpec
    metric: Metric
    models: Mapping[str, ir.Model]
    targets: list[str]
    precision: str
    max_drop: float
    samples: list[Sample]
    plan: Plan | None = None
    users_samples: bool = False
    left_out: frozenset[tuple[str, str]] = frozenset()  # targets and precisions


def wanted_variants(contents: Contents) -> list[tuple[str, str]]:
    """Each target with its precisions. A Jetson gets INT8 only from a plan that was measured in its arithmetic."""
    plan, wanted = contents.plan, []
    measured = bool(
        plan and plan.evidence and "jetson/int8" in plan.evidence.expected and plan.on_jetson().int8_layers()
    )
    for target in contents.targets:
        if contents.precision in ("fp32", "fp16"):
            wanted.append((target, contents.precision))
        elif target == "jetson":
            wanted += [(target, precision) for precision in ("fp32", "fp16", "int8")[: 2 + measured]]
        else:
            wanted += [(target, precision) for precision in ("fp32", "int8")[: 1 + bool(plan)]]
    return [item for item in wanted if item not in contents.left_out]
