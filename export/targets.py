"""The variants that each target gets, and the files that hold them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import onnx_ir as ir

from ..calibration.encoding import Encoding, encode
from ..calibration.plan import Plan
from ..graph.deform import as_gathers, as_grid_sample, as_plugin, has_deform, rewritten
from ..graph.editing import without_leftovers
from ..runtime.bundle import Stage, Variant
from .onnx import write_onnx
from .stages import cut
from .tensorrt import write_tensorrt
from .tflite import write_tflite

Networks = Mapping[str, ir.Model]
Encoded = Mapping[str, tuple[ir.Model, Encoding]]


class Target(NamedTuple):
    write: Callable[[ir.Model, Encoding], bytes]
    suffix: str
    deform_forms: dict[str, Callable | None]  # the rewrite for each form; None cuts the graph for the CPU kernel


TARGETS = {
    "mobile": Target(write_tflite, ".tflite", {"standard": as_gathers, "kernel": None}),
    "cpu": Target(write_onnx, ".onnx", {"kernel": None}),
    "jetson": Target(write_tensorrt, ".onnx", {"standard": as_grid_sample, "plugin": as_plugin}),
}


def encoded(models: Networks, target: str, precision: str, plan: Plan | None = None) -> Encoded:
    """On a Jetson, what INT8 leaves over runs in half precision: in float32, the whole would be slower than FP16."""
    if not (plan and precision == "int8"):
        return {name: (model, Encoding(half=precision == "fp16")) for name, model in models.items()}
    if target != "jetson":
        return {name: encode(model, plan, name) for name, model in models.items()}
    found = {name: encode(model, plan.on_jetson(), name) for name, model in models.items()}
    return {name: (model, replace(encoding, half=True)) for name, (model, encoding) in found.items()}


@dataclass
class Files:
    """The files of some variants. A network that two variants have in common is kept once."""

    contents: dict[str, bytes] = field(default_factory=dict)

    def add_variants(
        self, models: Networks, targets: list[str], precision: str, plan: Plan | None = None, deforms: bool = False
    ) -> list[Variant]:
        """`deforms` tells that another network of the model has deformable convolutions."""
        variants, deforms = [], deforms or any(map(has_deform, models.values()))
        for name in targets:
            networks = encoded(models, name, precision, plan)
            for form in TARGETS[name].deform_forms if deforms else ["standard"]:
                variant = Variant(name, precision, {}, form)
                variant.networks = {key: list(self._stages(variant, key, *found)) for key, found in networks.items()}
                variants.append(variant)
        return variants

    def _stages(self, variant: Variant, network: str, model: ir.Model, encoding: Encoding) -> Iterator[Stage]:
        target, stem = TARGETS[variant.target], f"{variant.target}/{network}.{variant.precision}"
        rewrite = target.deform_forms.get(variant.form)
        if rewrite or not has_deform(model):
            form = "" if variant.form == "standard" else f".{variant.form}"
            content = target.write(rewritten(model, rewrite) if rewrite else model, encoding)
            yield Stage(self._add(f"{stem}{form}{target.suffix}", content))
            return
        for index, piece in enumerate(cut(model, encoding)):
            if isinstance(piece, ir.Model):
                yield Stage(self._add(f"{stem}.stages/{index}{target.suffix}", target.write(piece, encoding)))
            else:
                yield Stage(self._add(f"{stem}.stages/{index}.safetensors", piece[1]), piece[0])

    def _add(self, name: str, content: bytes) -> str:
        folder = name.partition("/")[0]
        twins = (other for other, held in self.contents.items() if other.startswith(folder) and held == content)
        name = next(twins, name)
        self.contents[name] = without_leftovers(content)
        return name
