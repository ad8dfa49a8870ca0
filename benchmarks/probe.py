"""A fresh process that does one job. It prints a line at its first result, and its peak memory in bytes at the end."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the name `alight` exists only once installed
    from runtime import latency, load
else:
    from alight.runtime import latency, load


def track(bundle: str, video: str) -> None:
    results = load(bundle, threads=1).stream(video)
    next(results)
    print(flush=True)
    for _ in results:
        pass


def export(model: str, bundle: str, data: str, weights: str) -> None:
    import_module("alight.export").export(model, bundle, data=data, weights=weights or None)
    print(flush=True)


def command(*arguments: str) -> None:
    with redirect_stdout(sys.stderr):
        import_module("alight.cli").app(list(arguments), standalone_mode=False)
    print(flush=True)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    {"track": track, "export": export, "command": command}[job](*arguments)
    print(latency.peak_memory())
