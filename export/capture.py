"""From a PyTorch network to one ONNX graph, whose layers and values carry the names of its modules."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import onnx_ir as ir
import torch
from onnx_ir.passes import common

from ..graph import output
from ..models.spec import Network
from ..runtime.errors import AlightError

OPSET = 20  # DeformConv needs 19, Gelu 20


def capture(network: Network) -> ir.Model:
    """A module's result is named by its path (`path#2` on its second call), and other values `path/operation`."""
    example = tuple(torch.tensor(array) for array in network.example.values())
    try:
        with _quiet():
            program = torch.onnx.export(
                torch.export.export(network, example), opset_version=OPSET, optimize=False, verbose=False
            )
    except Exception as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise AlightError(f"PyTorch cannot export {type(network.module).__name__}: {cause}") from error
    assert program is not None and program.exported_program is not None
    graph = program.model.graph
    _name_values(graph, dict(_value_names(program.exported_program.graph)))
    program.optimize()
    _name_layers(graph)
    _name_interface(graph, list(network.example), network.outputs)
    common.ClearMetadataAndDocStringPass()(program.model)  # stack traces hold paths of this machine
    for value in ir.convenience.create_value_mapping(graph).values():
        value.metadata_props.clear()
        if value.shape is None or not value.shape.is_static():
            raise AlightError(f"The shape of {value.name} depends on the data, and Alight needs static shapes.")
    return program.model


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


def _name_values(graph: ir.Graph, names: dict[str, str]) -> None:
    taken: Counter[str] = Counter()
    for node in graph:
        for value in node.outputs:
            if value.name in names:
                value.name = _unique(names[str(value.name)], taken)


def _name_layers(graph: ir.Graph) -> None:
    """A layer with a weight is named after the module that owns it, even once a normalisation is folded in."""
    taken: Counter[str] = Counter()
    for node in reversed(list(graph)):  # a step that the exporter added belongs to the layer that it serves
        if str(output(node).name).startswith("val_") and output(node).consumers():
            node.name = f"{str(output(node).consumers()[0].name).partition('/')[0]}/{node.op_type.lower()}"
        else:
            node.name = output(node).name
    for node in graph:
        parameter = str(node.inputs[1].name) if len(node.inputs) > 1 and node.inputs[1] is not None else ""
        if parameter.startswith("module.") and parameter.endswith(".weight"):
            node.name = parameter.removeprefix("module.").removesuffix(".weight")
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
