"""Replaces nodes, and finishes a graph."""

import gc
from collections.abc import Callable

import onnx_ir as ir
from onnx_ir.passes import common

from .builder import Builder
from .nodes import output

LARGE = 32 << 20  # bytes
Replacement = Callable[[ir.Node, Builder], ir.Value | None]


def supersede(old: ir.Value, new: ir.Value) -> None:
    """`new` takes the name, the shape and the uses of `old`."""
    new.name, old.name = old.name, f"{new.name}:replaced"
    new.shape, new.type = old.shape, old.type
    new.meta.update(old.meta)
    old.replace_all_uses_with(new, replace_graph_outputs=True)


def replace(graph: ir.Graph, replacement: Replacement) -> bool:
    """Each node's replacement, if it has one, supersedes its result. True if any has."""
    found = [(output(node), replacement(node, Builder(node))) for node in list(graph)]
    for old, new in found:
        if new is not None:
            supersede(old, new)
    return any(new is not None for _, new in found)


def replaced(model: ir.Model, *replacements: Replacement) -> ir.Model:
    """A copy, with each in turn."""
    model = model.clone()
    for replacement in replacements:
        if replace(model.graph, replacement):
            tidy(model)
    return model


def tidy(model: ir.Model, infer_shapes: bool = True) -> ir.Model:
    """Drop what edits left unused, and find the shapes of new values."""
    common.RemoveUnusedNodesPass()(model)
    if infer_shapes:
        common.ShapeInferencePass(strict_mode=False)(model)
    return model


def without_leftovers(content: bytes) -> bytes:
    """Frees the graphs that a large file was made from. They are full of cycles, and each holds the weights."""
    if len(content) > LARGE:
        gc.collect()
    return content


def serialise(model: ir.Model) -> bytes:
    return ir.to_proto(model).SerializeToString()
