"""Latency and memory of each variant that can run here, with PyTorch beside them. Each runs in its own process."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence

import cv2
import msgspec

from ..runtime.backends import backend_for
from ..runtime.bundle import Bundle
from ..runtime.choice import candidates, choose
from ..runtime.errors import AlightError
from ..runtime.jetson import Conditions
from ..runtime.latency import WARM_UP, Latency, conditions, measure, peak_memory
from ..runtime.machine import Machine, this_machine, thread_count
from ..runtime.networks import open_variant
from ..runtime.progress import log, track
from ..runtime.samples import stored_samples
from ..runtime.sources import find_sources
from ..runtime.tasks import make_task, task_class
from .original import original

FORMAT = 1
PYTORCH = "pytorch/fp32"


class Timed(msgspec.Struct):
    name: str
    engine: str
    latency: Latency
    peak_memory: int  # bytes, of the whole process
    size: int | None  # bytes, of the variant's files
    unaccelerated: dict[str, int]  # operators left to slow fallback kernels
    conditions: Conditions | None = None  # on a Jetson


class Benchmark(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    machine: Machine
    threads: int
    warm_up: int
    inputs: str
    chosen: str  # the variant that `load` serves here
    variants: list[Timed]


class _Job(msgspec.Struct):
    bundle: bytes  # paths, as the system encodes them
    inputs: list[bytes]
    variant: str
    threads: int
    runs: int
    settings: dict[str, object]
    model: str | None
    weights: bytes | None


def bench(
    path: str | os.PathLike[str],
    inputs: Sequence[str | os.PathLike[str]] = (),
    *,
    threads: int | None = None,
    runs: int = 200,
    model: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    **settings: object,
) -> Benchmark:
    """Without `inputs` it runs on the bundle's own samples. `model` and `weights` are as for `validate`."""
    bundle, threads = Bundle.open(path), thread_count(threads)
    bundle.verify()
    if runs < 1:
        raise AlightError(f"--runs is a number from 1 up, not {runs}.")
    sources = find_sources(inputs, task_class(bundle.manifest.task))
    choice = choose(bundle, candidates(bundle, None, bundle.manifest.precision), threads)
    trials = choose(bundle, candidates(bundle, None, None), threads).trials
    paths, rows = [os.fsencode(item) for item in inputs], []
    for name in track([*(trial.variant for trial in trials if not trial.failure), PYTORCH], "Timing"):
        job = _Job(os.fsencode(path), paths, name, threads, runs, settings, model, os.fsencode(weights or "") or None)
        if row := _in_own_process(job):
            rows.append(row)
    for trial in (trial for trial in trials if trial.failure):
        log.warning("Not timed: %s.", trial)
    described = f"{len(sources)} given" if sources else "the bundle's samples"
    return Benchmark(
        model=bundle.manifest.model,
        machine=this_machine(),
        threads=threads,
        warm_up=WARM_UP,
        inputs=described,
        chosen=choice.variant,
        variants=rows,
    )


def _in_own_process(job: _Job) -> Timed | None:
    code = f"import sys; del sys.path[0]; from {__name__} import serve; serve()"
    done = subprocess.run(
        [sys.executable, "-c", code], input=msgspec.json.encode(job), capture_output=True, check=False
    )
    if done.returncode:
        raise AlightError(f"Timing {job.variant} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    answer = msgspec.json.decode(done.stdout.splitlines()[-1], type=Timed | str | None)
    if isinstance(answer, str):
        raise AlightError(answer)
    return answer


def serve() -> None:
    try:
        answer = _time(msgspec.json.decode(sys.stdin.buffer.read(), type=_Job))
    except AlightError as error:
        answer = str(error).encode(errors="replace").decode()
    print(f"\n{msgspec.json.encode(answer).decode()}")


def _time(job: _Job) -> Timed | None:
    cv2.setNumThreads(job.threads)
    bundle = Bundle.open(os.fsdecode(job.bundle))
    manifest, left = bundle.manifest, Counter()
    if job.variant == PYTORCH:
        if not (spec := original(bundle, job.model, (job.weights and os.fsdecode(job.weights)) or None)):
            return None
        import torch

        torch.set_num_threads(job.threads)
        sessions, engine, size = spec.sessions, f"torch {torch.__version__}", None
    else:
        variant = next(variant for variant in manifest.variants if variant.name == job.variant)
        sessions = open_variant(variant, bundle.read, job.threads)
        engine, size = backend_for(variant.target).version, bundle.size(variant)
        left = sum((session.unaccelerated() for session in sessions.values()), left)
    task = make_task(manifest.task, sessions, manifest.settings, job.settings)
    sources = find_sources(map(os.fsdecode, job.inputs), type(task))
    samples = [sample.inputs for sample in stored_samples(bundle)]
    latency = measure(task, sources, samples, job.runs)
    return Timed(job.variant, engine, latency, peak_memory(), size, dict(left), conditions(task, sources, samples))
