"""Builds the kernel for this GPU, sweeps it, times it, and sweeps it again under compute-sanitizer.

python3 -m benchmarks.deform_gpu
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from tests.kernels import cuda_toolkit
from tests.kernels.cuda_kernel import ROOT, Kernel

from .contenders import SOURCES
from .table import print_table

SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")


def sweep(library: Path, device: str, *wrapper: str) -> None:
    command = [*wrapper, sys.executable, "-m", "tests.kernels.cuda_sweep", str(library), device]
    # With an allocation for each tensor, memcheck sees an access past its end.
    if subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}).returncode:
        sys.exit(f"Failed: {' '.join(command)}")


def announce(step: str) -> None:
    print(f"\n## {step}\n", flush=True)


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This check needs a GPU, and PyTorch sees none.")
    if not cuda_toolkit.find("nvcc"):
        sys.exit("This check needs nvcc, and it is not on the PATH.")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # FP32 means FP32 for every contender
    sm = "{}{}".format(*torch.cuda.get_device_capability())

    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "libdeform_gpu.so"
        announce(f"Building for {torch.cuda.get_device_name()} (SM {sm}), with PyTorch {torch.__version__}")
        cuda_toolkit.build(SOURCES, sm, library)
        announce("Sweep")
        sweep(library, "cuda")
        announce("Median time, µs")
        print_table(Kernel(library, "cuda"))

        sanitizer = cuda_toolkit.find("compute-sanitizer")
        if not sanitizer:
            sys.exit("The check is incomplete: compute-sanitizer is not on the PATH.")
        for tool in SANITIZER_TOOLS:
            announce(f"Sweep under {tool}")
            sweep(library, "cuda", sanitizer, "--tool", tool, "--error-exitcode", "1")
    announce("Passed")


if __name__ == "__main__":
    main()
