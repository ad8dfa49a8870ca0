"""Opens a variant's networks. One with deformable convolutions alternates between an engine and Alight's kernel."""

from collections import Counter
from collections.abc import Callable

import safetensors.numpy

from .backends import Arrays, Engine, backend_for
from .bundle import Kernel, Stage, Variant
from .deform import DeformConv
from .errors import AlightError

# Between stages, a tensor is named after its value, then this.
PASSED = ":passed"

Opener = Callable[[bytes, int], Engine]


class EngineRefuses(AlightError):
    pass


def open_variant(
    variant: Variant, read: Callable[[str], bytes], threads: int, opener: Opener | None = None
) -> dict[str, Engine]:
    """`read` gives a file's content by name. `opener` stands in for the target's own backend."""
    open_file: Opener = opener or backend_for(variant.target).open_session

    def open_stage(stage: Stage) -> Engine:
        content = read(stage.file)
        try:
            return _KernelStage(stage.kernel, content, threads) if stage.kernel else open_file(content, threads)
        except Exception as error:  # engines share no class of error
            raise EngineRefuses(f"{stage.file}: {error}") from error

    networks = {name: [open_stage(stage) for stage in stages] for name, stages in variant.networks.items()}
    return {name: stages[0] if len(stages) == 1 else _Stages(stages) for name, stages in networks.items()}


class _KernelStage:
    def __init__(self, kernel: Kernel, content: bytes, threads: int) -> None:
        self._kernel, parameters = kernel, safetensors.numpy.load(content)
        names = ("strides", "pads", "dilations", "groups", "offset_groups", "quantization")
        settings = {name: getattr(kernel, name) for name in names}
        self._convolve = DeformConv(parameters["weight"], parameters["bias"], threads=threads, **settings)

    def __call__(self, inputs: Arrays) -> Arrays:
        return {self._kernel.output: self._convolve(*(inputs[name] for name in self._kernel.inputs))}

    def unaccelerated(self) -> Counter[str]:
        return Counter()


class _Stages:
    def __init__(self, stages: list[Engine]) -> None:
        self._stages = stages

    def __call__(self, inputs: Arrays) -> Arrays:
        known = dict(inputs)
        for stage in self._stages[:-1]:
            known |= stage(known)
        return self._stages[-1](known)

    def unaccelerated(self) -> Counter[str]:
        return sum((stage.unaccelerated() for stage in self._stages), Counter())
