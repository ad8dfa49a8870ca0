"""The hand models, and the data that their benchmarks read."""

from pathlib import Path

MODELS = ("hands", "blazehand")
FOLDERS = ("calib", "val", "video")


def weights_for(model: str, data: Path) -> Path | None:
    """Google's file for `blazehand`, if the data folder has a copy. Alight fetches all others."""
    copy = data / "weights" / "hand_landmark.tflite"
    return copy if model == "blazehand" and copy.is_file() else None
