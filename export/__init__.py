"""From PyTorch to a bundle: capture, graph passes, a precision plan, and a writer for each target."""

from .pipeline import Exported, export

__all__ = ["Exported", "export"]
