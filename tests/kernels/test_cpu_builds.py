"""The sweep on builds that Python cannot load: for other processors under qemu, and with sanitizers."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from alight.runtime.deform import instruction_sets

from .cpu_paths import CPU_CASES, PRECISIONS, driver
from .sweep import check

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def tool(name, package):
    return shutil.which(name) or pytest.fail(f"{name} is missing: apt-get install {package}")


def build_driver(folder, compiler, flags=(), options=()):
    """Builds the library with the project's CMake files, and links cpu_driver.cpp to it."""
    cmake, library, program = tool("cmake", "cmake"), folder / "kernels/cpu/libalight_cpu.so", folder / "driver"
    options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={' '.join(flags)}", *options]
    source = Path(__file__).with_name("cpu_driver.cpp")
    subprocess.run([cmake, "-S", ROOT, "-B", folder, *options], check=True)
    subprocess.run([cmake, "--build", folder, "--parallel", "2"], check=True)
    subprocess.run([compiler, "-std=c++17", *flags, source, library, f"-Wl,-rpath,{library.parent}", "-o", program],
                   check=True)  # fmt: skip
    return program


def offered(command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def sweep(command, instruction_set):
    for precision in PRECISIONS:
        for case in CPU_CASES:
            check(driver(command, precision, instruction_set), case, precision)


@pytest.fixture(scope="module")
def arm_driver(tmp_path_factory):
    """qemu's arguments for an AArch64 driver."""
    compiler = tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    options = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    libc = subprocess.check_output([compiler, "-print-file-name=libc.so.6"], text=True).strip()
    return ["-L", Path(libc).resolve().parents[1], build_driver(tmp_path_factory.mktemp("arm"), compiler, [], options)]


@pytest.fixture(scope="module")
def x86_driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("x86"), tool("g++", "g++"))


@pytest.fixture(scope="module")
def sanitized_driver(tmp_path_factory):
    flags = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-O1"]
    options = ["-DCMAKE_BUILD_TYPE=None"]  # leaves -O1 in force, which compiles several times faster
    return build_driver(tmp_path_factory.mktemp("sanitized"), tool("g++", "g++"), flags, options)


@pytest.mark.parametrize(
    ("processor", "expected"), [("cortex-a76", ["neon-dot", "neon", "portable"]), ("cortex-a53", ["neon", "portable"])]
)
def test_neon(arm_driver, processor, expected):
    command = [tool("qemu-aarch64", "qemu-user"), "-cpu", processor, *arm_driver]
    assert offered(command) == expected
    sweep(command, expected[0])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for x86-64 with the native compiler")
@pytest.mark.parametrize(("processor", "expected"), [("Haswell", ["avx2", "portable"]), ("Nehalem", ["portable"])])
def test_an_older_x86_meets_no_instruction_that_it_lacks(x86_driver, processor, expected):
    command = [tool("qemu-x86_64", "qemu-user"), "-cpu", processor, x86_driver]
    assert offered(command) == expected
    sweep(command, expected[0])


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_sanitizers_find_nothing(sanitized_driver, instruction_set):
    sweep([sanitized_driver], instruction_set)
