"""Puts a bundle together in a folder."""

import json
from pathlib import Path

import msgspec
import numpy as np

from ..graph import layers, output
from ..runtime.backends import Arrays
from ..runtime.bundle import MANIFEST, Bundle, Deviation, Manifest, Signature, TensorInfo, Variant
from ..runtime.errors import AlightError
from ..runtime.files import sha256
from ..runtime.formats import encode_document
from ..runtime.networks import open_variant
from ..runtime.samples import Deviations
from ..validation import probes
from ..validation.engines import host_engine
from .contents import Contents, wanted_variants
from .targets import Files, encoded

PLAN = "plan.json"
REPORTS = ("report.json", "report.html")


def assemble(folder: Path, contents: Contents) -> Bundle:
    spec, plan, files = contents.spec, contents.plan, Files()
    variants = []
    for target, precision in wanted_variants(contents):
        made = files.add_variants(contents.models, [target], precision, plan)
        variants += [_with_limits(variant, contents, files) for variant in made] if precision == "int8" else made
    if plan:
        files.contents[PLAN] = encode_document(plan)
    samples = {f"samples/{index}.npz": sample.encode() for index, sample in enumerate(contents.samples)}
    everything = files.contents | samples | {probes.FILE: msgspec.json.encode(_probes(contents))}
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


def _probes(contents: Contents) -> probes.Probes:
    found, plan = {}, contents.plan
    usual = encoded(contents.models, "cpu", "int8", plan)
    on_jetson = encoded(contents.models, "jetson", "int8", plan) if plan and plan.jetson_float else usual
    for network, model in contents.models.items():
        found[network] = []
        for layer in layers(model.graph):
            names = (str(value.name).removesuffix("/result") for value in (layer.output, output(layer.node)))
            if (module := next((name for name in names if "/" not in name), None)) and layer.node.op_type != "Identity":
                low, high = (bound if np.isfinite(bound) else None for bound in layer.bounds)
                tensor, channels = str(layer.output.name), layer.output.meta.get("channels", [])
                gains, jetsons = (of[network][1].gains.get(tensor, np.zeros(0)).tolist() for of in (usual, on_jetson))
                probe = probes.Probe(layer.name, tensor, module, low, high, channels, gains)
                probe.jetson_gains = None if jetsons == gains else jetsons
                found[network].append(probe)
    return found
