"""Multi-focus fusion: score each photo's sharpness, decide between them, check the decision, and blend."""

from .task import FocusTask, Fusion

TASK = FocusTask

__all__ = ["TASK", "FocusTask", "Fusion"]
