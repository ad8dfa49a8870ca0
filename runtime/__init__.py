"""All that a device needs to run a bundle. Imports neither torch nor onnx, nor any other part of Alight."""

from .bundle import Bundle
from .errors import AlightError, CheckFailed
from .model import Model, load
from .video import Outage

__all__ = ["AlightError", "Bundle", "CheckFailed", "Model", "Outage", "load"]
