"""Judging a bundle: parity with PyTorch, task metrics, benchmarks, and the report.

On a plain install this checks a bundle against its stored answers; torch and onnx are imported only where needed.
"""

from .benchmark import Benchmark, bench
from .report import Report
from .validate import validate

__all__ = ["Benchmark", "Report", "bench", "validate"]
