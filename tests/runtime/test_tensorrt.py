"""The TensorRT backend's real code, through the real CUDA libraries, over stand-ins for the driver and the engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from alight.runtime import jetson as telemetry
from torch import nn

from .. import standins, tiny
from ..commands import alight
from ..environments import environment
from ..export.harness import Written, captured, noise
from ..kernels import cuda_toolkit


class Net(nn.Conv2d):
    def forward(self, x):
        return super().forward(x)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, module = standins.build_driver(tmp_path_factory.mktemp("board")), Net(3, 4, 3)
    written = Written(captured(module, noise(1, 3, 9, 7))[0], targets=["jetson"])
    (folder / "net.onnx").write_bytes(written.content("jetson"))
    inputs = noise(64, 1, 3, 9, 7)
    np.savez(
        folder / "answers.npz", inputs=inputs, expected=[written.open("jetson")({"x": x})["output"] for x in inputs]
    )
    return folder


@pytest.fixture(scope="module")
def with_pycuda(folder, tmp_path_factory):
    """Built from source against CUDA's headers. It links every function of the driver, so the rest get empty ones."""
    if not (nvcc := cuda_toolkit.find("nvcc")):
        pytest.skip("building pycuda needs CUDA's headers")
    settings = subprocess.run([nvcc, "--dryrun", "-c", "none.cu"], capture_output=True, text=True).stderr
    place, toolkit = tmp_path_factory.mktemp("pycuda"), Path(re.search("TOP=(.*)", settings)[1])
    python = environment(place / "env", "pytools", "mako", "setuptools")
    (place / "libcuda.so").symlink_to(folder / "libcuda.so.1")
    (place / "cudaProfiler.h").write_text('extern "C" CUresult cuProfilerStart(), cuProfilerStop();\n')
    settings = f"CUDA_ROOT={str(toolkit)!r}\nCUDA_ENABLE_CURAND=False\nCUDADRV_LIB_DIR=[{str(place)!r}]\n"
    (place / ".aksetup-defaults.py").write_text(
        f"{settings}CXXFLAGS=['-O0', '-g0', '-w', '-idirafter', {str(place)!r}]\n"
    )
    (site,) = place.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    wanted = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--quiet", "pycuda==2026.1"]
    pip_settings = {"XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))}
    subprocess.run(
        [python, "-m", "pip", "install", *wanted], env=os.environ | pip_settings | {"HOME": str(place)}, check=True
    )
    linked = subprocess.check_output(["nm", "-D", "-u", *site.glob("pycuda/_driver*.so")], text=True)
    (place / "rest.c").write_text(
        "".join(
            f'extern "C" __attribute__((weak)) int {name}() {{ return 801; }}\n'
            for name in re.findall(r"\bcu[A-Z]\w+", linked)
        )
    )
    return python, standins.build_driver(place, "-x", "c++", place / "rest.c")


def exercised(folder, python=sys.executable, driver=None, *arguments, **changes):
    command = [python, Path(__file__).with_name("tensorrt_checks.py"), folder / "net.onnx", folder / "answers.npz"]
    settings = os.environ | standins.jetson(driver or folder) | changes
    seen = json.loads(subprocess.check_output([*command, *arguments], env=settings))
    assert seen["error"] < 1e-5
    assert (seen["allocations"], seen["held"], seen["in context"]) == (0, 0, 0)
    return seen


@pytest.mark.parametrize(
    ("changes", "copies", "launches"),
    [({}, 0, 1), ({"STANDIN_DISCRETE": "1"}, 2, 1), ({"STANDIN_UNCAPTURABLE": "1"}, 0, 0)],
)
def test_eight_threads_get_their_own_answers_through_cuda_bindings(folder, cold_cache, changes, copies, launches):
    seen = exercised(folder, **changes)
    assert (seen["library"], seen["copies"], seen["graph launches"]) == ("BindingsDevice", copies, launches)
    assert seen["version"] == "tensorrt 10.3.0 on Stand-in GPU (SM 87)"


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "copies"), [({}, 0), ({"STANDIN_DISCRETE": "1"}, 2)])
def test_eight_threads_get_their_own_answers_through_pycuda(folder, with_pycuda, cold_cache, changes, copies):
    seen = exercised(folder, *with_pycuda, "pycuda", **changes)
    assert (seen["library"], seen["copies"], seen["graph launches"]) == ("PycudaDevice", copies, 0)


def test_an_engine_is_built_once_for_each_version_and_again_if_it_is_damaged(folder, cold_cache):
    assert [exercised(folder)["builds"] for _ in range(2)] == [1, 0]
    (engine,) = cold_cache.glob("engines/*")
    engine.write_bytes(engine.read_bytes()[:-9])
    assert [exercised(folder, STANDIN_TENSORRT=version)["builds"] for version in ("10.3.0", "11.4.1", "10.3.0")] == [
        1,
        1,
        0,
    ]


def test_a_jetson_keeps_to_its_gpu_and_passes_over_what_fails(folder, tiny_bundle, tiny_data, cold_cache):
    def run(*options, status=0, **changes):
        settings = os.environ | standins.jetson(folder) | changes
        shutil.rmtree(cold_cache, ignore_errors=True)
        return alight("run", tiny_bundle, min(tiny_data.iterdir()), *options, env=settings, status=status).stderr

    said = run(STANDIN_WRONG="QuantizeLinear")
    assert "jetson/int8 fails its self-test" in said
    assert re.search(r"Running jetson/fp(16|32) on tensorrt", said)
    assert "does not give PyTorch's answers" in run(STANDIN_WRONG="Conv", status=1)
    assert re.search("This Jetson runs the model on its CPU.*finds no GPU", run(STANDIN_NO_GPU="1"))
    assert (
        "finds no GPU"
        in alight(
            "validate", tiny_bundle, env=os.environ | standins.jetson(folder) | {"STANDIN_NO_GPU": "1"}, status=2
        ).stderr
    )
    assert "8.6.2 is too old" in run("--backend", "tensorrt", STANDIN_TENSORRT="8.6.2", status=2)


def test_an_engine_that_has_to_be_built_again_is_tested_again(folder, tiny_bundle, tiny_data, cold_cache):
    command, settings = ["run", tiny_bundle, min(tiny_data.iterdir())], os.environ | standins.jetson(folder)
    alight(*command, env=settings)
    shutil.rmtree(cold_cache / "engines")
    assert "fails its self-test" in alight(*command, env=settings | {"STANDIN_WRONG": "Conv"}, status=1).stderr


def test_on_a_jetson_validation_is_not_simulated(folder, tiny_bundle, cold_cache):
    def engines(settings):
        report = json.loads(alight("validate", tiny_bundle, "--json", "--model", tiny.MODEL, env=settings).stdout)
        return [row["engine"].split()[0] for row in report["variants"] if row["name"].startswith("jetson")]

    assert (engines(os.environ), engines(os.environ | standins.jetson(folder))) == (["simulated"] * 3, ["tensorrt"] * 3)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "CPU [9%@1510,off,4%@729] GR3D_FREQ 80%@[624] CPU@50C tj@51.2C VDD_IN 8000mW/7000mW VDD_SOC 15mW/1mW",
            (1510, 624, 51.2, 8),
        ),
        (
            "CPU [1%@2201] GR3D_FREQ 3%@[1300,1300] cv0@-256C gpu@44C "
            "VDD_GPU_SOC 9000mW/1mW VDD_CPU_CV 0mW/0mW VIN_SYS_5V0 4000mW/1mW",
            (2201, 1300, 44, 13),
        ),
        (
            "CPU [0%@972] GR3D_FREQ @[314,314,314] tj@40.5C/41C "
            "VDD_GPU 1mW/1mW/1mW VIN_SYS_5V0 5mW/5mW/5mW VIN 20000mW/1mW/1mW",
            (972, 314, 40.5, 20),
        ),
        ("RAM 1/2MB GR3D_FREQ 0% VDD_SOC 15mW/1mW", (None, None, None, None)),
    ],
)
def test_each_boards_tegrastats_is_read(line, expected):
    found = telemetry.summarised([line] * 3, 0.004)
    assert (found.cpu_mhz, found.gpu_mhz, found.celsius, found.watts) == expected
    assert found.millijoules == (expected[3] and pytest.approx(4 * expected[3]))


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="NVIDIA's bindings are checked on x86-64 alone")
@pytest.mark.parametrize("release", ["cu12-bindings==10.3.0", "cu13-bindings==10.16.1.11", "cu13-bindings==11.4.0.106"])
def test_nvidias_bindings_have_every_call_that_the_stand_in_answers(release, tmp_path):
    """So they have all that the backend makes. They load here over empty libraries."""
    python = environment(tmp_path / "env", "--only-binary=:all:", "--no-deps", f"tensorrt-{release}")
    (module,) = tmp_path.glob("env/lib/*/site-packages/tensorrt_bindings/tensorrt*.so")
    linked = re.findall(r" U (\w+)$", subprocess.check_output(["nm", "-D", "-u", module], text=True), re.MULTILINE)
    (tmp_path / "empty.c").write_text(
        "".join(f"long {name}() {{ return 0; }}\n" for name in linked if not re.match("_?Py", name))
    )
    for library in re.findall(r"NEEDED.*\[(libnv.*)\]", subprocess.check_output(["readelf", "-d", module], text=True)):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / library, tmp_path / "empty.c"], check=True)
    command = [python, Path(__file__).with_name("tensorrt_names.py"), "tensorrt"]
    settings = {"LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": str(module.parent)}
    assert subprocess.check_output(command, env=settings, text=True).split() == []
