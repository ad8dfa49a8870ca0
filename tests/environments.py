"""Virtual environments for tests that need packages which cannot share this one."""

import subprocess
import sys
import venv
from pathlib import Path


def environment(folder: Path, *packages: str) -> Path:
    """The Python of a new environment in `folder`. `packages` are arguments of `pip install`, so options go too."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *packages], check=True)
    return python
