"""Which engine stands for each target on this machine."""

from ..runtime.backends import Engine, backend_for
from ..runtime.jetson import is_jetson
from ..runtime.networks import Opener


def host_engine(target: str, simulate: bool = False) -> tuple[Opener, str]:
    """How to open a target's files, and what to call that. A Jetson's are simulated, unless this is one."""
    if target != "jetson" or (is_jetson() and not simulate):
        backend = backend_for(target)
        return backend.open_session, backend.version
    from ..graph.simulation import simulated

    backend = backend_for("cpu")

    def open_simulated(content: bytes, threads: int) -> Engine:
        return backend.open_session(simulated(content), threads)

    return open_simulated, f"simulated in {backend.version}"
