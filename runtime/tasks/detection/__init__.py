"""Object detection: letterbox, decode the cells of an anchor-free head, and keep one box for each object."""

from .task import Detections, DetectionTask

TASK = DetectionTask

__all__ = ["TASK", "DetectionTask", "Detections"]
