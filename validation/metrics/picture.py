"""With no task declared, a model that takes pictures is judged by its outputs alone."""

from .tensors import TensorsMetric

METRIC = TensorsMetric
