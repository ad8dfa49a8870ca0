"""Puts a bundle together in a folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import onnx_ir as ir

from ..calibration.plan import Plan
from ..graph import layers, output
from ..models.spec import ModelSpec
from ..runtime.backends import Arrays
from ..runtime.bundle import MANIFEST, Bundle, Deviation, Manifest, Signature, TensorInfo, Variant
from ..runtime.errors import AlightError
from ..runtime.files import sha256
from ..runtime.formats import encode_document
from ..runtime.networks import open_variant
from ..runtime.samples import Deviations, Sample
from ..validation import probes
from ..validation.engines import host_engine
from ..validation.metrics import Metric
from .targets import Encoded, Files, encoded

PLAN = "plan.json"
REPORTS = ("report.json", "report.html")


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


def assemble(folder: Path, contents: Contents) -> Bundle:
    spec, plan, files = contents.spec, contents.plan, Files()
    variants = []
    for target, precision in wanted_variants(contents):
        made = files.add_variants(contents.models, [target], precision, plan)
        variants += [_with_limits(variant, contents, files) for variant in made] if precision == "int8" else made
    if plan:
        files.contents[PLAN] = encode_document(plan)
    networks = encoded(contents.models, contents.targets[0], "int8", plan)
    samples = {f"samples/{index}.npz": sample.encode() for index, sample in enumerate(contents.samples)}
    everything = files.contents | samples | {probes.FILE: msgspec.json.encode(_probes(contents.models, networks))}
    calls = {call.network: call for sample in contents.samples for call in sample.calls}
    manifest = Manifest(
        model=spec.name,
        weights=spec.weights,
        task=spec.task,
        settings=spec.settings,
        precision=contents.precision,
        max_drop=contents.max_drop,
        metric=contents.metric.name,
        signatures={name: Signature(_described(call.inputs), _described(call.outputs)) for name, call in calls.items()},
        variants=variants,
        samples=list(samples),
        files={name: sha256(content) for name, content in everything.items()},
    )
    for name, content in (everything | {MANIFEST: encode_document(manifest)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return Bundle(folder, manifest)


def check_replaceable(path: Path) -> None:
    """Only an empty folder, or a bundle with nothing of the user's in it, is ever replaced."""
    if parent := next((folder for folder in path.parents if folder.is_file()), None):
        raise AlightError(f"{parent} is a file, and cannot hold a bundle. Choose another path with -o.")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        ours = {*manifest["files"], *REPORTS, MANIFEST} if manifest["format"] and manifest["variants"] else set()
    except (OSError, ValueError, KeyError, TypeError):
        raise AlightError(f"{path} exists and is not a bundle, so it stays. Choose another path with -o.") from None
    held = (file.relative_to(path).as_posix() for file in path.rglob("*") if not file.is_dir())
    if foreign := [name for name in held if name not in ours and not name.endswith(".DS_Store")]:
        raise AlightError(
            f"{path} holds {min(foreign)}, which Alight did not write. Move that, or choose another path."
        )


def _with_limits(variant: Variant, contents: Contents, files: Files) -> Variant:
    """How far INT8 may deviate comes from the plan, where it was measured beside the task's metric."""
    evidence = contents.plan and contents.plan.evidence
    if not evidence or not evidence.expected:
        raise AlightError("This plan has no evidence of how well it does. Pass --data, to measure that.")
    like = (variant.name, variant.name.partition("+")[0], *evidence.expected)
    stand_in = next(name for name in like if name in evidence.expected)
    variant.expected, on_samples = evidence.expected[stand_in], evidence.expected_on_examples.get(stand_in, {})
    if contents.users_samples:
        sessions = open_variant(variant, files.contents.__getitem__, 1, host_engine(variant.target)[0])
        on_samples = Deviations().replay(sessions, (call for s in contents.samples for call in s.calls)).summary()
    variant.expected_on_samples = {
        name: Deviation(max(found.typical, variant.expected.get(name, found).typical), found.worst)
        for name, found in on_samples.items()
        if np.isfinite(found.worst)
    }
    return variant


def _described(arrays: Arrays) -> dict[str, TensorInfo]:
    return {name: TensorInfo(list(array.shape), array.dtype.name) for name, array in arrays.items()}


def _probes(models: Mapping[str, ir.Model], networks: Encoded) -> probes.Probes:
    found = {}
    for network, model in models.items():
        found[network] = []
        for layer in layers(model.graph):
            names = (str(value.name).removesuffix("/result") for value in (layer.output, output(layer.node)))
            if (module := next((name for name in names if "/" not in name), None)) and layer.node.op_type != "Identity":
                low, high = (bound if np.isfinite(bound) else None for bound in layer.bounds)
                tensor, channels = str(layer.output.name), layer.output.meta.get("channels", [])
                gains = networks[network][1].gains.get(tensor, np.zeros(0)).tolist()
                found[network].append(probes.Probe(layer.name, tensor, module, low, high, channels, gains))
    return found
