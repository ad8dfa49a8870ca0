"""Ship re-identification: one embedding for an optical or a SAR chip, in a space that both share."""

from .chips import Chip
from .task import Ship, ShipsTask

TASK = ShipsTask

__all__ = ["TASK", "Chip", "Ship", "ShipsTask"]
