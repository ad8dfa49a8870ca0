"""Which variant serves on this device: the fastest that passes the self-test, found once and then remembered."""

import contextlib
import functools
import time
import timeit
from collections.abc import Callable

import msgspec

from .backends import BACKENDS, MissingBackend, backend_for
from .bundle import Bundle, Variant
from .checks import check_choice
from .errors import AlightError, CheckFailed
from .files import cache_folder, sha256, write_file
from .jetson import is_jetson
from .machine import this_machine
from .networks import EngineRefuses, open_variant
from .progress import log
from .samples import Call, Deviations, failures, stored_samples


class Trial(msgspec.Struct):
    variant: str
    milliseconds: float  # for one call of each network
    failure: str | None

    def __str__(self) -> str:
        return f"{self.variant} {self.failure or f'{self.milliseconds:.1f} ms'}"


class Choice(msgspec.Struct):
    variant: str
    trials: list[Trial]


def candidates(bundle: Bundle, backend: str | None, precision: str | None) -> list[Variant]:
    """The variants that fit what was asked for and can run here. A Jetson keeps to its GPU, if it can use that."""
    if backend is not None:
        check_choice("backend", backend, BACKENDS.values())
    fitting = [
        variant
        for variant in bundle.manifest.variants
        if variant.target in BACKENDS
        and backend in (None, BACKENDS[variant.target])
        and precision in (None, "auto", variant.precision)
    ]
    held = ", ".join(variant.name for variant in bundle.manifest.variants)
    if not fitting:
        asked = f"{backend or 'any backend'} with precision {precision or 'auto'}"
        raise AlightError(f"{bundle.path} has no variant for {asked}. It has: {held}.")
    if is_jetson() and backend is None:
        try:
            return candidates(bundle, "tensorrt", precision)
        except AlightError as error:
            log.warning("This Jetson runs the model on its CPU. %s", error)
    runnable, missing = [], set()
    for variant in fitting:
        try:
            backend_for(variant.target)
            runnable.append(variant)
        except MissingBackend as error:
            missing.add(str(error))
    if not runnable:
        raise MissingBackend(f"{' '.join(sorted(missing))} The bundle has: {held}.")
    return runnable


def choose(
    bundle: Bundle, variants: list[Variant], threads: int, afresh: Callable[[Variant], Trial] | None = None
) -> Choice:
    """`afresh` is a way to try each variant again. The earlier choice stays while it passes: timings waver."""
    engines = [(variant.name, backend_for(variant.target).version) for variant in variants]
    key = sha256(msgspec.json.encode([bundle.id, this_machine(), engines, threads]))
    memo = cache_folder() / "choices" / f"{key}.json"
    earlier = None
    with contextlib.suppress(OSError, msgspec.DecodeError):
        earlier = msgspec.json.decode(memo.read_bytes(), type=Choice)
    if earlier and not afresh:
        return earlier

    attempt = afresh or functools.partial(try_variant, bundle, stored_calls(bundle), threads)
    trials = list(map(attempt, variants))
    passed = [trial for trial in trials if not trial.failure]
    if not passed:
        raise CheckFailed(f"{bundle.path} does not give PyTorch's answers here: {'; '.join(map(str, trials))}.")
    for trial in trials:
        if trial.failure:
            log.warning("Passing over a variant: %s.", trial)
    kept = [trial for trial in passed if earlier and trial.variant == earlier.variant]
    choice = Choice(min(kept or passed, key=lambda trial: trial.milliseconds).variant, trials)
    log.info("Chose %s for this machine (%s).", choice.variant, ", ".join(map(str, trials)))
    with contextlib.suppress(OSError):  # a read-only device chooses at every start
        write_file(memo, msgspec.json.encode(choice))
    return choice


def stored_calls(bundle: Bundle) -> list[Call]:
    return [call for sample in stored_samples(bundle) for call in sample.calls]


def try_variant(bundle: Bundle, calls: list[Call], threads: int, variant: Variant) -> Trial:
    try:
        sessions = open_variant(variant, bundle.read, threads)
        deviations = Deviations().replay(sessions, calls)  # which also warms the engine up
    except EngineRefuses as error:
        return Trial(variant.name, 0, f"is refused by its engine ({error})")
    timed = {call.network: functools.partial(sessions[call.network], call.inputs) for call in calls}
    alone = threads == 1 and variant.target != "jetson"
    clock = time.thread_time if alone else time.perf_counter  # the first ignores a busy machine
    seconds = sum(min(timeit.repeat(run, timer=clock, number=1, repeat=3)) for run in timed.values())
    gaps = deviations.against(variant.precision, variant.expected_on_samples)
    wrong = failures(gaps)
    failure = f"fails its self-test ({', '.join(wrong)})" if wrong else None
    return Trial(variant.name, seconds * 1e3, failure)
