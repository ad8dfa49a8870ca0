"""Which engine stands for each target on this machine."""

from ..runtime.backends import BACKENDS, Engine, backend_for
from ..runtime.bundle import Variant
from ..runtime.networks import Opener


def host_engine(variant: Variant) -> tuple[Opener, str]:
    """How to open the variant's files, and what to call that. A Jetson's graphs are simulated in ONNX Runtime."""
    if variant.target in BACKENDS:
        backend = backend_for(variant.target)
        return backend.open_session, backend.version
    backend = backend_for("cpu")
    if variant.form != "plugin":
        return backend.open_session, f"simulated in {backend.version}"

    import onnx
    import onnx_ir as ir

    from ..graph import serialise
    from ..graph.deform import without_plugin

    def open_without_plugin(content: bytes, threads: int) -> Engine:
        return backend.open_session(serialise(without_plugin(ir.from_proto(onnx.load_from_string(content)))), threads)

    return open_without_plugin, f"simulated in {backend.version}, without the plugin"
