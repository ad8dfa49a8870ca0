"""Stand-ins for a Jetson: its CUDA driver, TensorRT, files and programs. No figure ever comes from them."""

import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent


def build_driver(folder, *more):
    """A folder with a libcuda.so.1 for LD_LIBRARY_PATH."""
    options = ["-std=c++17", "-shared", "-fPIC", "-Wall", "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"]
    subprocess.run(["c++", *options, FOLDER / "driver.cpp", *more, "-ldl"], check=True)
    return folder


def jetson(folder, release="R36 (release), REVISION: 4.3"):
    """The environment in which Python takes this machine for a Jetson. `folder` holds the driver."""
    (folder / "nv_tegra_release").write_text(f"# {release}, GCID: 38968081, BOARD: generic, EABI: aarch64\n")
    (folder / "model").write_text("Stand-in Orin\0")
    return {"STANDIN_JETSON": str(folder), "LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(FOLDER / "python")}
