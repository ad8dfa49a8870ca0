"""Builds engines, which fit one GPU and one version of TensorRT, and keeps them in the cache."""

import errno
import functools
import threading
from importlib import import_module
from typing import Any

from ...files import cache_folder, sha256, write_file
from ...libraries import library_path
from ...progress import log

trt: Any = import_module("tensorrt")

PLUGIN, PLUGIN_LIBRARY = b"AlightDeformConv2d", "libalight_trt.so"
DIGEST = 64  # a cached file begins with its own hash: TensorRT trusts whatever it is given
LOGGER = trt.Logger(trt.Logger.ERROR)  # it must outlive all else, as the runtime must outlive its engines
_building = threading.Lock()  # builds that share a GPU spoil one another's timings


def open_engine(content: bytes, gpu: str) -> tuple[Any, bool]:
    """And whether it had to be built."""
    with _building:
        plugin = _load_plugin() if PLUGIN in content else ""
        setting = sha256(f"{trt.__version__} {gpu} {plugin}".encode())[:16]
        path = cache_folder() / "engines" / f"{sha256(content)}-{setting}.engine"
        stored = path.read_bytes() if path.is_file() else b""
        whole = stored[:DIGEST] == sha256(stored[DIGEST:]).encode()
        if whole and (engine := _runtime().deserialize_cuda_engine(stored[DIGEST:])) is not None:
            return engine, False
        log.info("Building a TensorRT engine, which takes up to some minutes and is done once.")
        built = build(content)
        try:
            write_file(path, sha256(built).encode() + built)
        except OSError as error:
            if error.errno not in (errno.EROFS, errno.EACCES):  # a read-only device builds at every start
                raise
        if (engine := _runtime().deserialize_cuda_engine(built)) is None:
            raise RuntimeError("TensorRT cannot load the engine that it built")
        return engine, True


def build(content: bytes) -> bytes:
    """The graph's own types decide every precision."""
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(content):
        raise RuntimeError(f"TensorRT cannot parse it: {parser.get_error(0).desc()}")
    settings = builder.create_builder_config()
    settings.clear_flag(trt.BuilderFlag.TF32)  # or float32 would silently keep only ten bits
    if (built := builder.build_serialized_network(network, settings)) is None:
        raise RuntimeError("TensorRT cannot build it")
    return bytes(built)


@functools.cache
def _runtime() -> Any:
    return trt.Runtime(LOGGER)


@functools.cache
def _load_plugin() -> str:
    """Returns its hash."""
    if not (path := library_path(PLUGIN_LIBRARY)):
        raise RuntimeError(f"{PLUGIN_LIBRARY} has not been built; `alight flash` builds it where nvcc is installed")
    if not trt.get_plugin_registry().load_library(str(path)):
        raise RuntimeError(f"TensorRT cannot load {path}")
    return sha256(path.read_bytes())
