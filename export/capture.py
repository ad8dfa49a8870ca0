"""From a PyTorch network to one ONNX graph, whose layers and values carry the names of its modules."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import onnx_ir as ir
import torch
from onnx_ir.passes import common
from onnxscript.optimizer import optimize_ir

from ..graph import output
from ..models.spec import Network
from ..runtime.errors import AlightError
from .decompositions import decomposed

OPSET = 20  # DeformConv needs 19, Gelu 20
MOST_FOLDED = 2**26  # elements; by default a weight that is computed, as by weight_norm, would not become a constant
CONTROL_FLOW = {"cond", "while_loop", "scan", "map_impl"}


def capture(network: Network) -> ir.Model:
    """A module's result is named by its path (`path#2` on its second call), and other values `path/operation`."""
    example = tuple(torch.tensor(array) for array in network.example.values())
    try:
        with _quiet():
            traced = decomposed(torch.export.export(network, example))
            program = torch.onnx.export(traced, opset_version=OPSET, optimize=False, verbose=False)
    except Exception as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise AlightError(f"PyTorch cannot export {type(network.module).__name__}: {cause}") from error
    assert program is not None and program.exported_program is not None
    graph = program.model.graph
    names = dict(_value_names(program.exported_program.graph))
    _check_translated(program.exported_program.graph, names)
    named = _name_values(graph, names)
    with _quiet():
        optimize_ir(
            program.model,
            input_size_limit=MOST_FOLDED,
            output_size_limit=MOST_FOLDED,
            should_fold=lambda node: node.op_type == "ConstantOfShape" or None,
        )
    _name_layers(graph, named)
    _name_interface(graph, list(network.example), network.outputs)
    common.ClearMetadataAndDocStringPass()(program.model)  # stack traces hold paths of this machine
    for value in ir.convenience.create_value_mapping(graph).values():
        value.metadata_props.clear()
        if value.shape is None or not value.shape.is_static():
            raise AlightError(f"The shape of {value.name} depends on the data, and Alight needs static shapes.")
    return program.model


def _check_translated(graph: torch.fx.Graph, names: dict[str, str]) -> None:
    """Refuses what would be exported without complaint, but wrongly or with graphs inside the graph."""
    for node in graph.nodes:
        if str(node.target) in CONTROL_FLOW:
            cause = f"{node.target} in the layer {names[node.name]!r}: it needs one path through the model"
        elif "avg_pool" in str(node.target) and any(node.args[6:]):
            cause = f"avg_pool in the layer {names[node.name]!r}: PyTorch's exporter drops its divisor_override"
        else:
            continue
        raise AlightError(f"Alight cannot take the operator {cause}.")


def _value_names(graph: torch.fx.Graph) -> Iterator[tuple[str, str]]:
    stacks = {node: node.meta.get("nn_module_stack") or {"": ("", "")} for node in graph.nodes}
    last_of_call = {call: node for node, stack in stacks.items() for call in stack}
    for node, stack in stacks.items():
        if node.op == "call_function":
            call, (path, _) = list(stack.items())[-1]
            path, _, repeat = path.removeprefix("module").lstrip("."), *call.partition("@")[1:]
            module = f"{path}#{int(repeat) + 1}" if repeat else path
            operation = getattr(node.target, "__name__", node.name).split(".")[0]
            yield node.name, module if path and last_of_call[call] is node else f"{module}/{operation}"


def _name_values(graph: ir.Graph, names: dict[str, str]) -> set[str]:
    taken: Counter[str] = Counter()
    steps = []
    for node in graph:
        for value in node.outputs:
            if value.name in names:
                value.name = _unique(names[str(value.name)], taken)
            elif value.consumers():
                steps.append((node, value))
    for node, value in reversed(steps):
        value.name = _unique(_step_name(node, value), taken)
    return {str(value.name) for node in graph for value in node.outputs}


def _step_name(node: ir.Node, value: ir.Value) -> str:
    """A step that the exporter added belongs to the module that it serves."""
    return f"{str(output(value.consumers()[0]).name).partition('/')[0]}/{node.op_type.lower()}"


def _name_layers(graph: ir.Graph, names: set[str]) -> None:
    """A layer with a weight is named after the module that owns it, even once a normalisation is folded in."""
    taken: Counter[str] = Counter()
    for node in graph:
        added = output(node).name not in names and output(node).consumers()
        node.name = _step_name(node, output(node)) if added else output(node).name
        parameter = str(node.inputs[1].name) if len(node.inputs) > 1 and node.inputs[1] is not None else ""
        if owner := re.fullmatch(r"module\.(.+)\.weight", parameter):
            node.name = owner[1]
        node.name = _unique(str(node.name), taken)


def _name_interface(graph: ir.Graph, inputs: list[str], outputs: list[str]) -> None:
    """Each output gets an Identity of its own, so that the value behind it keeps its module's name."""
    for name, value in ir.convenience.create_value_mapping(graph).items():
        if name in (*inputs, *outputs):
            value.name = f"{name}/result"
    for value, name in zip(graph.inputs, inputs, strict=True):
        value.name = name
    for index, name in enumerate(outputs):
        result = graph.outputs[index]
        graph.outputs[index] = ir.Value(name=name, shape=result.shape, type=result.type)
        graph.append(ir.node("Identity", [result], outputs=[graph.outputs[index]], name=f"{name}/output"))


def _unique(name: str, taken: Counter[str]) -> str:
    taken[name] += 1
    return name if taken[name] == 1 else f"{name}#{taken[name]}"


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's notes on its own internals are nothing that a user can act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
