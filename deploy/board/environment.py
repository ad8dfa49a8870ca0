"""The runtime's own Python environment. It sees JetPack's packages, and changes none of them."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import Job, Supplier, disk
from .home import Home
from .probe import program, tensorrt_headers

LIBRARIES = {"kernel": ("alight_cpu", "the CPU kernel"), "plugin": ("alight_trt", "the TensorRT plugin")}


def installed(home: Home, job: Job) -> Path | None:
    """One that was finished and still works."""
    for marker in sorted(home.path.glob(f"environments/{job['environment']}.*/ready")):
        try:
            disk.run([marker.parent / "bin/python", "-B", "-c", "import alight.runtime"], "Importing the runtime")
        except (disk.Failed, OSError):
            continue
        if not disk.lacking(_packages(marker.parent) / "alight", job["sources"]):
            return marker.parent
    return None


def install(home: Home, job: Job, supplier: Supplier) -> Path:
    """In its final place, since an environment cannot be moved. It needs no internet, and no pip of the board's."""
    folders = (home.path / "environments" / f"{job['environment']}.{number}" for number in itertools.count(1))
    folder, wheels = next(folder for folder in folders if not folder.exists()), home.path / "scratch/wheels"
    disk.complete(wheels, job["wheels"], supplier)
    disk.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder], "Making an environment")
    pip = [folder / "bin/python", next(wheels.glob("pip-*")) / "pip", "--isolated", "install", "--no-cache-dir"]
    options = ["--no-index", "--no-deps", "--ignore-installed", "--disable-pip-version-check", "--no-compile"]
    disk.run([*pip, *options, *job["wheels"]], "Installing the packages", wheels)  # it would parse a path
    disk.complete(_packages(folder) / "alight", job["sources"], supplier)
    if (cuda := _packages(folder) / "cuda").is_dir():  # or an old cuda-python of the system's would hide it
        disk.write(cuda / "__init__.py", "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n")
    cache = f"import os; os.environ['ALIGHT_CACHE'] = {str(home.path / 'cache')!a}\n"  # where the engines are
    disk.write(_packages(folder) / "alight.pth", cache)
    os.sync()
    disk.write(folder / "ready", "")
    return folder


def build_kernels(environment: Path, forms: list[str], supplier: Supplier) -> None:
    """A variant whose kernel cannot be built fails its self-test, and one that needs no kernel serves."""
    package = _packages(environment) / "alight"
    for form in forms:
        target, described = LIBRARIES[form]
        if (library := package / "runtime" / f"lib{target}.so").exists():
            continue
        headers = tensorrt_headers() if form == "plugin" else ""
        tools = [name for name in ("c++", "make", "nvcc")[: 2 + (form == "plugin")] if not program(name)]
        if lacking := tools + ["TensorRT's headers"] * (headers is None):
            supplier.say(f"Going without {described}: this board lacks {' and '.join(lacking)}.")
            continue
        supplier.say(f"Building {described}.")
        try:
            _build(environment, library, target, f"-DTENSORRT_INCLUDE_DIR={headers}")
        except disk.Failed as failure:
            supplier.say(f"Going without {described}. {failure}")


def _build(environment: Path, library: Path, target: str, option: str) -> None:
    """Elsewhere, since CMake cannot work in a folder with a quote or a semicolon in its name."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, packages = Path(temporary), _packages(environment)
        shutil.copytree(packages / "alight/kernels", folder / "kernels")
        shutil.copytree(packages / "cmake/data", folder / "cmake")
        cmake = folder / "cmake/bin/cmake"
        disk.run([cmake, "-S", "kernels", "-B", "build", option], "CMake", folder)
        disk.run([cmake, "--build", "build", "--target", target, "--parallel", os.cpu_count()], "Compiling", folder)
        shutil.copy(next(folder.rglob(library.name)), draft := disk.draft_of(library))
    os.sync()
    draft.replace(library)


def _packages(environment: Path) -> Path:
    return environment / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
