"""How large each value gets, which tells where half precision cannot hold it."""

from collections.abc import Iterable

import numpy as np
import onnx_ir as ir

from ..graph import Builder, serialise, shape
from ..graph.deform import as_grid_sample, rewritten
from ..runtime.backends import Arrays
from ..runtime.backends.onnxruntime import open_session

PEAK = "peak"  # in a value's `meta`


def note_peaks(model: ir.Model, samples: Iterable[Arrays]) -> None:
    made = {value.name: value for node in model.graph for value in node.outputs}
    floats = {name: value for name, value in made.items() if value.dtype == ir.DataType.FLOAT and 0 not in shape(value)}
    watching, watched = rewritten(model, as_grid_sample).clone(), {}
    for node in list(watching.graph):
        build = Builder(node, after=True)
        for value in (value for value in node.outputs if value.name in floats):
            watching.graph.outputs.append(peak := build("ReduceMax", build("Abs", value), keepdims=0))
            watched[str(peak.name)] = floats[value.name]
    session = open_session(serialise(watching), 1)
    for found in map(session, samples):
        for name, value in watched.items():
            value.meta[PEAK] = float(np.maximum(value.meta.get(PEAK, 0), found[name]))
