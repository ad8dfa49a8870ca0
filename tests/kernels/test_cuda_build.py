"""The CUDA kernel under the real compiler. Nothing here runs it."""

import re
import subprocess

import pytest

from benchmarks.deform_gpu.contenders import SOURCES

from . import cuda_toolkit
from .cuda_kernel import ROOT, SOURCE, Kernel

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not cuda_toolkit.find("nvcc"), reason="nvcc is not installed")]


@pytest.mark.parametrize("sm", [87, 110])
def test_compiles_without_warnings_to_tensor_core_code(sm, tmp_path):
    if f"sm_{sm}" not in subprocess.check_output([cuda_toolkit.find("nvcc"), "--list-gpu-code"], text=True).split():
        pytest.skip(f"this nvcc is too old for SM {sm}")
    flags = ["-Werror=all-warnings", "-Xptxas=-v", "--keep", f"--keep-dir={tmp_path}"]
    report = cuda_toolkit.build([SOURCE], sm, tmp_path / "libkernel.so", flags)

    assert re.search(r"wmma\.mma\.sync\S*\.f32\.f32", (tmp_path / f"{SOURCE.stem}.ptx").read_text())
    if sm == 87:
        spills = re.findall(r"properties for \S*__half\S*\n.* (\d+) bytes spill stores", report)
        assert set(spills) == {"0"}, "the FP16 kernels must fit Orin's registers"


def test_the_gpu_check_builds_a_library_that_loads(tmp_path):
    library = tmp_path / "libdeform_gpu.so"
    cuda_toolkit.build(SOURCES, 87, library, ["-Werror=all-warnings"])
    kernel = Kernel(library, "cuda")
    assert kernel.tiles and hasattr(kernel.library, "im2col_launch")


def test_cmake_builds_a_launch_that_neither_allocates_nor_synchronises(tmp_path):
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, "-DALIGHT_CUDA=ON"], check=True)
    subprocess.run(["cmake", "--build", tmp_path, "--target", "alight_cuda"], check=True)
    needed = subprocess.check_output(["nm", "--undefined-only", tmp_path / "kernels/cuda/libalight_cuda.a"], text=True)

    calls = set(re.findall(r" U (cuda\w+)", needed))
    assert "cudaLaunchKernelExC" in calls
    assert calls <= {"cudaLaunchKernelExC", "cudaGetDevice", "cudaDeviceGetAttribute", "cudaGetErrorString"}
