"""Environments for the peers that benchmarks compare with. They pin conflicting versions, so each gets its own."""

import subprocess
import sys
import venv
from pathlib import Path

PEERS_FOLDER = Path(__file__).resolve().parents[1] / "build" / "peers"

# Add these to a peer's environment to turn its telemetry off.
PEER_ENVIRONMENT = {
    "CI": "true",  # OpenVINO and NNCF have no switch of their own, but send nothing from CI
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NNCF_CI": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_CONFIG_DIR": str(PEERS_FOLDER),
    "YOLO_OFFLINE": "true",
}


def python_for(name: str, requirements: list[str]) -> Path:
    """The Python of a virtual environment that holds `requirements`, made on first use or when they change."""
    folder = PEERS_FOLDER / name
    python, installed = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "".join(f"{requirement}\n" for requirement in requirements)
    if not (python.exists() and installed.exists() and installed.read_text() == wanted):
        print(f"Installing {', '.join(requirements)} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], stdout=sys.stderr, check=True)
        installed.write_text(wanted)  # last, so that an interrupted install is made again
    return python
