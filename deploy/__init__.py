"""Takes bundles to boards. `board/` is the side that runs there; the rest runs on the host."""

from .commands import Flashed, bench_on, flash, rollback, status, validate_on
from .doctor import doctor
from .rootfs import flash_rootfs

__all__ = ["Flashed", "bench_on", "doctor", "flash", "flash_rootfs", "rollback", "status", "validate_on"]
