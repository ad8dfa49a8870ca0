"""What this machine is, for reports and for remembering choices made on it."""

import os
import platform
import re
from pathlib import Path

import msgspec

from .errors import AlightError

MAX_THREADS = 256
# The instruction sets that decide how fast, and how exactly, INT8 runs.
NOTABLE = {"avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8", "asimddp", "i8mm"}


class Machine(msgspec.Struct):
    processor: str
    features: list[str]
    cores: int
    system: str
    python: str

    def __str__(self) -> str:
        cores = "1 core" if self.cores == 1 else f"{self.cores} cores"
        return f"{self.processor} ({', '.join([cores, *self.features])}), {self.system}"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(asked: int | None) -> int:
    """By default the cores at hand, four at most."""
    if asked is not None and (not isinstance(asked, int) or not 1 <= asked <= MAX_THREADS):
        raise AlightError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {asked!r}.")
    return asked or min(cores(), 4)


def this_machine() -> Machine:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.+)", text)
    return Machine(
        processor=name[1] if name else platform.machine(),
        features=sorted(NOTABLE.intersection(text.split())),
        cores=cores(),
        system=f"{platform.system()} {platform.machine()}",
        python=platform.python_version(),
    )
