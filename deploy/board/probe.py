"""What a board is and has. It changes nothing."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

PACKAGES = {
    "tensorrt": "tensorrt",
    "cuda-bindings": "cuda.bindings",
    "pycuda": "pycuda.driver",
    "numpy": "numpy",
    "opencv": "cv2",
}
PLACES = os.pathsep.join(["/usr/local/cuda/bin", "/usr/sbin"])  # which JetPack or SSH leaves off the PATH


def probe(home: Path) -> dict[str, Any]:
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    model = Path("/proc/device-tree/model")
    jetson = l4t_release(Path("/"))
    tried = {name: imported(module) for name, module in PACKAGES.items() if jetson or name == "tensorrt"}
    return {
        "model": model.read_text().rstrip("\0\n") if model.is_file() else platform.node(),
        "system": platform.system(),
        "machine": platform.machine(),
        "glibc": platform.libc_ver()[1] if platform.libc_ver()[0] == "glibc" else None,
        "python": platform.python_version(),
        "l4t": jetson,
        "packages": {name: said for name, (loads, said) in tried.items() if loads},
        "causes": {name: said for name, (loads, said) in tried.items() if not loads},
        "programs": [name for name in ("c++", "make", "nvcc", "systemctl", "tegrastats") if program(name)],
        "headers": tensorrt_headers() is not None,
        "free": shutil.disk_usage(nearest).free,
        "home": str(home),
    }


def l4t_release(root: Path) -> list[int] | None:
    """[36, 4] for Jetson Linux 36.4.3. None if it is no Jetson's."""
    file = root / "etc/nv_tegra_release"
    found = re.search(r"R(\d+) \(release\), REVISION: (\d+)", file.read_text()) if file.is_file() else None
    return [int(found[1]), int(found[2])] if found else None


def imported(module: str) -> tuple[bool, str]:
    """Whether it loads, and its version or else the cause. It is tried elsewhere, since loading may crash."""
    code = f"import sys; del sys.path[0]; import {module} as m; print(getattr(m, '__version__', 'present'))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return not done.returncode, (done.stderr if done.returncode else done.stdout).strip().rpartition("\n")[2]


def program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path=PLACES)


def tensorrt_headers() -> Path | None:
    folders = (Path("/usr/include", str(sysconfig.get_config_var("MULTIARCH"))), Path("/usr/include"))
    return next((folder for folder in folders if (folder / "NvInferRuntime.h").is_file()), None)
