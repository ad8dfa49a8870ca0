"""Change detection: two dates of one scene, of any size, in overlapping tiles."""

from .result import Change
from .task import ChangeTask

TASK = ChangeTask

__all__ = ["TASK", "Change", "ChangeTask"]
