"""Error by layer: a variant's inner tensors, computed by its own engine, beside PyTorch's modules."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import msgspec
import numpy as np
import torch

from ..graph.simulation import simulated
from ..models.spec import ModelSpec, Network
from ..runtime.backends import Arrays, Engine, backend_for
from ..runtime.bundle import Bundle, Variant
from ..runtime.networks import PASSED, open_variant
from ..runtime.samples import Call, distance, rms
from . import probes
from .expose import expose_onnx, expose_tflite
from .report import LayerError, VariantReport

# The error of a sound layer, below which growth means nothing.
NOISE = {"fp32": 1e-5, "fp16": 2e-3, "int8": 0.03}
SUDDEN = 4  # times the largest error before it
CALLS = 2  # for each network


def layer_errors(bundle: Bundle, variant: Variant, spec: ModelSpec, calls: list[Call]) -> dict[str, list[LayerError]]:
    by_network = msgspec.json.decode(bundle.read(probes.FILE), type=probes.Probes)
    wanted = {probe.tensor for found in by_network.values() for probe in found}
    seen: Arrays = {}
    expose, backend = (expose_tflite, "mobile") if variant.target == "mobile" else (expose_onnx, "cpu")

    def open_exposed(content: bytes, threads: int) -> Engine:
        exposed, to_real = expose(simulated(content) if variant.target == "jetson" else content, wanted)
        return _Watched(
            backend_for(backend).open_session(exposed, threads), lambda arrays: seen.update(to_real(arrays))
        )

    sessions, errors = open_variant(variant, bundle.read, 1, open_exposed), {}
    for network, found in by_network.items():
        worst: dict[str, float] = {}
        for call in [call for call in calls if call.network == network][:CALLS]:
            seen.clear()
            sessions[network](call.inputs)
            results = _module_results(spec.networks[network], call.inputs, {probe.module for probe in found})
            for probe in found:
                actual = seen.get(probe.tensor, seen.get(probe.tensor + PASSED))
                if actual is not None and probe.module in results:
                    error = _error(results[probe.module], actual, probe, _gains(probe, variant))
                    worst |= {} if error is None else {probe.layer: max(error, worst.get(probe.layer, 0))}
        errors[network] = [LayerError(*item) for item in worst.items()]
    return errors


def find_culprit(report: VariantReport) -> str | None:
    """The first layer whose error leaps above all before it; failing that, the one that grows most."""
    failing = {name.partition(".")[0] for name, gap in report.outputs.items() if not gap.passed} or set(report.layers)
    growth = {}
    for network in (network for network in report.layers if network in failing):
        before = NOISE[report.precision]
        for item in report.layers[network]:
            growth[f"{network}:{item.layer}"] = item.error / before
            before = max(before, item.error)
    most = max(growth.values(), default=0)
    if most <= 1:
        return f"{min(failing)}, after its last module" if failing else None
    return next(name for name, factor in growth.items() if factor >= min(most, SUDDEN))


class _Watched:
    def __init__(self, engine: Engine, watch: Callable[[Arrays], None]) -> None:
        self._engine, self._watch, self.unaccelerated = engine, watch, engine.unaccelerated

    def __call__(self, inputs: Arrays) -> Arrays:
        outputs = self._engine(inputs)
        self._watch({name: array for name, array in inputs.items() if name.endswith(PASSED)} | outputs)
        return outputs


def _module_results(network: Network, inputs: Arrays, wanted: set[str]) -> Arrays:
    results, calls = {}, Counter()

    def keep(path: str, result: object) -> None:
        calls[path] += 1
        name = path if calls[path] == 1 else f"{path}#{calls[path]}"
        if name in wanted and isinstance(result, torch.Tensor):
            results[name] = result.numpy().copy()

    modules = network.module.named_modules()
    hooks = [module.register_forward_hook(lambda _, __, y, path=path: keep(path, y)) for path, module in modules]
    try:
        network.session(inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return results


def _gains(probe: probes.Probe, variant: Variant) -> list[float]:
    own = probe.jetson_gains if variant.target == "jetson" else None
    return [] if variant.precision != "int8" else probe.gains if own is None else own


def _error(expected: np.ndarray, actual: np.ndarray, probe: probes.Probe, gains: list[float]) -> float | None:
    """Relative to the whole tensor or to its median channel, whichever is worse: a few loud channels hide the rest."""
    if expected.dtype.kind != "f" or expected.ndim < 2:
        return None
    expected = expected.clip(probe.low or 0, probe.high) if probe.low is not None else expected
    expected = expected[:, probe.channels] if probe.channels else expected
    factors = np.reshape(gains, (-1, *[1] * (expected.ndim - 2))) if gains else 1
    fitting = [array / factors for array in _layouts(actual, expected.shape)]
    if not fitting:
        return None
    actual = min(fitting, key=lambda array: distance(expected, array))
    whole = distance(expected, actual) / max(rms(expected[np.isfinite(expected)]), 1e-20)
    if not np.isfinite(whole) or not np.isfinite(expected).all():
        return min(whole, 1e6)
    others = (0, *range(2, expected.ndim))
    sizes, gaps = (np.sqrt(np.square(array, dtype=np.float64).mean(others)) for array in (expected, actual - expected))
    return max(whole, float(np.median(gaps[sizes > 0] / sizes[sizes > 0])) if sizes.any() else 0)


def _layouts(actual: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """A writer may store the axes in any order."""
    for order in itertools.permutations(range(actual.ndim)):
        if actual.transpose(order).shape == shape:
            yield actual.transpose(order)
