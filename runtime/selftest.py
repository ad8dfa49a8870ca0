"""What a flash runs on the board: `python -m alight.runtime.selftest REQUEST`. The request and the answer are JSON."""

import functools
import logging
import subprocess
import sys
from typing import Any

import msgspec

from .bundle import Bundle, Variant
from .choice import Choice, Trial, candidates, choose, stored_calls, try_variant
from .errors import AlightError
from .machine import thread_count
from .model import load
from .samples import stored_samples


class Request(msgspec.Struct):
    bundle: str
    backend: str | None = None
    served_with: dict[str, Any] | None = None  # the task's settings, if a service will run it on a camera
    variant: str | None = None  # to try this one alone


def self_test(request: Request) -> Choice | Trial:
    bundle, threads = Bundle.open(request.bundle), thread_count(None)
    variants = candidates(bundle, request.backend, bundle.manifest.precision)
    if request.variant:
        variant = next(variant for variant in variants if variant.name == request.variant)
        return try_variant(bundle, stored_calls(bundle), threads, variant)
    choice = choose(bundle, variants, threads, afresh=functools.partial(_tried_apart, request))
    model = load(request.bundle, request.backend, **request.served_with or {})  # as an application will
    if request.served_with is not None and not model.task.takes_video:
        raise AlightError(f"{bundle.manifest.model} takes no video, and this name has a service. Add --serve off.")
    model(*stored_samples(bundle)[0].inputs)
    return choice


def _tried_apart(request: Request, variant: Variant) -> Trial:
    """A GPU's variant gets a process of its own: a fault in a builder or a kernel ends the process, or spoils CUDA."""
    request = msgspec.structs.replace(request, variant=variant.name)
    if variant.target != "jetson":
        return msgspec.convert(self_test(request), Trial)
    command = [sys.executable, "-m", f"{__package__}.selftest", msgspec.json.encode(request)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        return Trial(variant.name, 0, f"ends its process with status {done.returncode}")
    return msgspec.json.decode(done.stdout.splitlines()[-1], type=Trial)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        print(f"\n{msgspec.json.encode(self_test(msgspec.json.decode(sys.argv[1], type=Request))).decode()}")
    except AlightError as error:
        sys.exit(str(error))
