"""Builds CUDA sources for the CPU, against the stand-ins for CUDA's headers in this folder."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent

# AddressSanitizer cannot follow a switch of stacks, so it watches only the heap and shared memory.
SANITIZERS = (
    "-fsanitize=address,alignment,bounds,signed-integer-overflow,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "--param=asan-stack=0",
)

_builds = tempfile.TemporaryDirectory(prefix="alight-emulation-")


@functools.cache
def build(*sources, flags=()):
    """A shared library of these sources, built once in a test run."""
    library = Path(tempfile.mkdtemp(dir=_builds.name)) / "libemulated.so"
    options = ["-std=c++17", "-O1", "-march=native", "-fno-strict-aliasing", "-Wall", "-Werror", "-Wno-unknown-pragmas"]
    inputs = ["-I", HERE, "-x", "c++", HERE / "scheduler.cpp", *sources]
    subprocess.run(["g++", *options, *flags, "-shared", "-fPIC", "-Wl,-Bsymbolic", *inputs, "-o", library], check=True)
    return library


def sanitizer_environment():
    """The environment in which Python can load a library built with SANITIZERS."""
    preload = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    return os.environ | {"LD_PRELOAD": " ".join(preload), "ASAN_OPTIONS": "detect_leaks=0"}
