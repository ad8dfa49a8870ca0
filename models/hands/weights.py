"""Finds the weights of the hand networks: Google's files, or the user's."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from ...runtime.errors import AlightError
from ...runtime.files import sha256
from ..checkpoints import load_strictly, read_checkpoint
from ..downloads import Published, from_url, from_wheel
from .tflite_weights import state_from_tflite

_ASSETS = "https://storage.googleapis.com/mediapipe-assets"
_URLS = (
    f"{_ASSETS}/hand_landmark.tflite?generation=1666153735814956",
    f"{_ASSETS}/models/hand_landmark.tflite?generation=1782183360083038",
)


def _in_mediapipe(folder: str, name: str, digest: str) -> Published:
    member = f"mediapipe/modules/{folder}/{name}"
    source = from_wheel("mediapipe==0.10.21", "manylinux_2_28_x86_64", "3.11", member)
    return Published(name, digest, f"the mediapipe 0.10.21 wheel ({member})", (source,))


PALM = _in_mediapipe(
    "palm_detection", "palm_detection_full.tflite", "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54"
)
LANDMARKS_224 = _in_mediapipe(
    "hand_landmark", "hand_landmark_full.tflite", "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3"
)
LANDMARKS_256 = Published(
    "hand_landmark.tflite",
    "bad88ac1fd144f034e00f075afcade4f3a21d0d09c41bee8dd50504dacd70efd",
    _URLS[0],
    tuple(map(from_url, _URLS)),
)


def load_weights(networks: Sequence[tuple[nn.Module, Published]], given: Path | None) -> None:
    """A folder holds Google's files under their own names. A lone file of the user's serves the last network."""
    files = _assign([published for _, published in networks], given) if given else {}
    for network, published in networks:
        file = files.get(published)
        data = file.read_bytes() if file else published.read()
        if not file or published.keep(data):
            network.load_state_dict(state_from_tflite(data, network))
        elif file.suffix.lower() == ".tflite":
            raise AlightError(f"{file} is not Google's {published.name}: it is damaged, or holds another network.")
        else:
            load_strictly(network, read_checkpoint(file), file)


def _assign(wanted: list[Published], given: Path) -> dict[Published, Path]:
    if given.is_file():
        digest = sha256(given.read_bytes())
        return {next((item for item in wanted if item.sha256 == digest), wanted[-1]): given}
    held = {path.name.lower(): path for path in given.iterdir()}
    files = {item: held[item.name] for item in wanted if item.name in held}
    if not files:
        raise AlightError(f"{given} holds neither {' nor '.join(item.name for item in wanted)}.")
    return files
