"""Hand landmarks: find palms, crop each hand upright, and follow it from frame to frame."""

from .task import Hands, HandsTask

TASK = HandsTask

__all__ = ["TASK", "Hands", "HandsTask"]
