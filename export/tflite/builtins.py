"""Which types and ranks each builtin operator takes, and the version that first took them.

A runtime refuses a version newer than it knows, so a file claims the oldest that will do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runtime.quantization import Quantization


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple[int, ...]
    dtype: np.dtype
    grid: Quantization | None = None


class Refusal(Exception):
    """Why an operator cannot be written."""


def _since(version: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), version)


COMPARISONS = "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL"
MOVES = _since(1, "CAST CONCATENATION GATHER GATHER_ND RESHAPE SLICE STRIDED_SLICE TILE TRANSPOSE")
INTEGERS = MOVES | _since(1, f"{COMPARISONS} MAXIMUM MINIMUM NEG PAD PADV2 REDUCE_MAX REDUCE_MIN SELECT_V2 SUM")

# Besides float32, which all take from version 1.
BY_TYPE = {
    "quantised int8": _since(1, "QUANTIZE RESHAPE")
    | _since(2, "ADD CONCATENATION DEQUANTIZE MAX_POOL_2D PAD PADV2 SLICE STRIDED_SLICE TRANSPOSE")
    | _since(2, "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
    | _since(3, "CONV_2D DEPTHWISE_CONV_2D"),
    "quantised uint8": _since(1, "DEQUANTIZE"),
    "uint8": MOVES,
    "int32": INTEGERS | _since(1, "ADD DIV MUL SUB"),
    "int64": INTEGERS | {"ADD": 4, "SUB": 4, "MUL": 5},
    "bool": MOVES
    | _since(1, "LOGICAL_AND LOGICAL_NOT LOGICAL_OR")
    | _since(3, "GATHER STRIDED_SLICE TRANSPOSE")
    | {"GATHER_ND": 5},
    "float16": {"DEQUANTIZE": 3},
}
# These stop at four dimensions, or take as many more as they have versions here.
BY_RANK: dict[str, list[int]] = {
    **{name: [] for name in f"{COMPARISONS} LOGICAL_AND LOGICAL_OR POW PRELU".split()},
    **{name: [1] for name in ("ADD", "BATCH_MATMUL", "MIRROR_PAD", "MUL", "SELECT_V2")},
    **{"DIV": [2], "SUB": [3], "MAXIMUM": [3], "MINIMUM": [3]},
    **{"PAD": [4], "PADV2": [4], "STRIDED_SLICE": [4], "SLICE": [5], "TRANSPOSE": [4, 6]},
}
DATA_INPUT = {"SELECT_V2": 1, "TRANSPOSE_CONV": 2}
RESULT_TYPES = {"float32", "int32", "int64", "uint8", "bool"}


def version(name: str, inputs: Sequence[Tensor], result: Tensor, options: Any) -> int:
    """Raises a Refusal if no version takes these tensors."""
    data = inputs[DATA_INPUT.get(name, 0)]
    kind = f"quantised {data.dtype}" if data.grid else data.dtype.name
    by_type = 1 if kind == "float32" else BY_TYPE.get(kind, {}).get(name)
    if by_type is None:
        raise Refusal(f"{name} does not take {kind}")
    if not result.grid and result.dtype.name not in RESULT_TYPES:
        raise Refusal(f"{name} does not yield {result.dtype}")
    by_rank, extra = BY_RANK.get(name), len(result.shape) - 4
    if by_rank is not None and extra > len(by_rank):
        raise Refusal(f"{name} takes at most {4 + len(by_rank)} dimensions")
    return max(by_type, by_rank[extra - 1] if by_rank and extra > 0 else 1, _by_feature(name, inputs, options))


def _by_feature(name: str, inputs: Sequence[Tensor], options: Any) -> int:
    match name:
        case "CONV_2D" if inputs[0].shape[3] != inputs[1].shape[3]:  # groups
            return 6
        case "DEPTHWISE_CONV_2D" if max(options.dilationHFactor, options.dilationWFactor) > 1:
            return 2
        case "FULLY_CONNECTED" if inputs[1].dtype == np.int8:  # on float rows, with a scale for each output
            return 12
        case "FULLY_CONNECTED" if options.keepNumDims:
            return 5
        case "RESIZE_BILINEAR" if options.halfPixelCenters:
            return 3
        case "TRANSPOSE_CONV":  # with a bias
            return 3
    return 1
