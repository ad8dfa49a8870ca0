"""`python -m alight.runtime.selftest BUNDLE [BACKEND]` tries each variant afresh, and prints the choice as JSON."""

import logging
import sys

import msgspec

from .bundle import Bundle
from .choice import candidates, choose
from .errors import AlightError
from .machine import thread_count
from .model import load
from .samples import stored_samples


def self_test(path: str, backend: str | None = None) -> bytes:
    bundle = Bundle.open(path)
    choice = choose(bundle, candidates(bundle, backend, bundle.manifest.precision), thread_count(None), afresh=True)
    load(path, backend)(*stored_samples(bundle)[0].inputs)  # as an application will
    return msgspec.json.encode(choice)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        print(f"\n{self_test(*sys.argv[1:]).decode()}")
    except AlightError as error:
        sys.exit(str(error))
