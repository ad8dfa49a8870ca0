"""A board as the host sees it: whether Alight can run there, and what it must be sent."""

from importlib import metadata

import msgspec
from packaging.requirements import Requirement
from packaging.version import Version

OLDEST_L4T, OLDEST_PYTHON = [36, 4], Version("3.10")  # JetPack 6.1
OLDEST_GLIBC = Version("2.28")  # that the engines' wheels are built for


class Board(msgspec.Struct):
    """As `board.probe` tells it."""

    model: str
    system: str
    machine: str
    glibc: str | None
    python: str
    l4t: list[int] | None
    packages: dict[str, str] = {}  # the versions of those that the system has
    causes: dict[str, str] = {}  # why the others do not load
    programs: list[str] = []
    headers: bool = False  # TensorRT's
    free: int = 0  # bytes
    home: str = ""

    def unfit(self) -> str | None:
        """Why Alight cannot run on it at all."""
        if self.l4t and self.l4t < OLDEST_L4T:
            return f"It runs Jetson Linux {self.l4t[0]}.{self.l4t[1]}, and Alight needs JetPack 6.1 (36.4) or later."
        if self.system != "Linux" or self.machine not in ("aarch64", "x86_64"):
            return f"It runs {self.system} on {self.machine}, and Alight needs Linux on aarch64 or x86_64."
        if not self.glibc or Version(self.glibc) < OLDEST_GLIBC:
            return f"Its C library is {self.glibc or 'not glibc'}, and Alight needs glibc {OLDEST_GLIBC} or later."
        if Version(self.python.rstrip("+")) < OLDEST_PYTHON:
            return f"Its python3 is {self.python}, and Alight needs {OLDEST_PYTHON} or later."
        return None

    def tensorrt_remedy(self) -> str:
        cause = self.causes.get("tensorrt", "")
        package = "nvidia-l4t-dla-compiler" if "libnvdla_compiler" in cause else "nvidia-jetpack"
        return f"Run there: sudo apt install {package}" + (f" ({cause})" if cause else "")

    def requirements(self) -> list[str]:
        """The runtime's own, fitted to JetPack: its builds need NumPy 1, and its own OpenCV is not hidden."""
        own = map(Requirement, metadata.requires("alight") or ())
        wanted = [*(str(item) for item in own if not item.marker), "cmake>=3.18"]
        if not self.l4t:
            return wanted
        if self.packages.get("numpy", "1" if self.l4t[0] == 36 else "2").startswith("1"):
            wanted.append("numpy<2")
        if tuple(map(int, self.packages.get("opencv", "0").split(".")[:2])) >= (4, 8):
            wanted = [item for item in wanted if not item.startswith("opencv")]
        if not self.packages.keys() & {"cuda-bindings", "pycuda"}:
            wanted.append(f"cuda-bindings=={12 if self.l4t[0] == 36 else 13}.*")
        return wanted
