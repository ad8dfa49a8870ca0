"""Says what a machine lacks, and how to mend that."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal

import msgspec

from ..runtime.backends import BACKENDS, MissingBackend, backend_for
from .board.home import Home
from .board.probe import probe
from .connection import connected
from .target import Board

ROOM = 1.5e9  # bytes, for the runtime, a bundle and its engines
EXTRAS = {
    "export": (
        "torch",
        "torchvision",
        "onnx",
        "onnx_ir",
        "onnxscript",
        "jinja2",
        "huggingface_hub",
        "scipy",
        "skimage",
    ),
    "geo": ("rasterio",),
}
JETPACK = "Run there: sudo apt install nvidia-jetpack"


class Finding(msgspec.Struct):
    state: Literal["ok", "lacking", "broken"]  # what is lacking costs a feature; what is broken stops Alight
    subject: str
    remedy: str = ""


def doctor(host: str | None = None) -> list[Finding]:
    """Of a board, for flashing to it; or else of this machine and this installation."""
    if host is None:
        board = msgspec.convert(probe(Home().path), Board)
        return [*_of_installation(board), *(_of_board(board) if board.l4t else ())]
    with connected(host) as connection:
        return list(_of_board(msgspec.convert(connection.ask("probe"), Board)))


def _of_board(board: Board) -> Iterator[Finding]:
    kind = f"Jetson Linux {board.l4t[0]}.{board.l4t[1]}" if board.l4t else "no Jetson, so it gets the CPU backends"
    cause, programs = board.unfit(), set(board.programs)
    yield _found(not cause, f"{board.model}: {board.machine}, Python {board.python}, {kind}", cause or "", "broken")
    yield _found(
        board.free > ROOM, f"{board.free / 1e9:.1f} GB free for {board.home}", f"Make room for {ROOM / 1e9} GB."
    )
    if board.l4t:
        yield _found(
            "tensorrt" in board.packages,
            f"TensorRT {board.packages.get('tensorrt', '')}".strip(),
            board.tensorrt_remedy(),
            "broken",
        )
        yield _found("nvcc" in programs and board.headers, "nvcc and TensorRT's headers, for the plugin", JETPACK)
        yield _found(
            "tegrastats" in programs, "tegrastats, for power and heat", "Run there: sudo apt install nvidia-l4t-tools"
        )
    yield _found(
        {"c++", "make"} <= programs, "A compiler, for the kernels", "Run there: sudo apt install build-essential"
    )
    yield _found("systemctl" in programs, "systemd, for --serve", "Start `alight run` from its own init system.")


def _of_installation(board: Board) -> Iterator[Finding]:
    for target in BACKENDS if board.l4t else ("mobile", "cpu"):
        try:
            yield Finding("ok", backend_for(target).version)
        except MissingBackend as error:
            yield Finding("broken" if target == "jetson" else "lacking", BACKENDS[target], str(error))
    for extra, modules in EXTRAS.items():
        yield _found(
            all(map(find_spec, modules)), f"The {extra} extra", f"In Alight's checkout: pip install '.[{extra}]'"
        )
    yield _found(bool(shutil.which("ssh")), "ssh, to reach boards", "Install OpenSSH's client.")


def _found(good: bool, subject: str, remedy: str, otherwise: Literal["lacking", "broken"] = "lacking") -> Finding:
    return Finding("ok", subject) if good else Finding(otherwise, subject, remedy)
