"""One trainer for all models. Each brings its data and loss as a `Recipe`."""

from .trainer import Trained, train

__all__ = ["Trained", "train"]
