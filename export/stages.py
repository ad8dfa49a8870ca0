"""Cuts a graph at its deformable convolutions, so that the runtime can call Alight's kernel between the pieces."""

from collections.abc import Iterator

import numpy as np
import onnx_ir as ir
import safetensors.numpy

from ..calibration.encoding import Encoding
from ..graph import Builder, bias, output, shape, tidy, weight
from ..graph.deform import Deform
from ..runtime.bundle import Kernel
from ..runtime.networks import PASSED

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]


def cut(model: ir.Model, encoding: Encoding) -> Iterator[ir.Model | tuple[Kernel, bytes]]:
    """Graphs, and kernel calls with their parameters, in running order. The last graph yields every output."""
    model = model.clone()
    for node in [node for node in model.graph if node.op_type == "DeformConv"]:
        for index in (0, 2, 4):  # the kernel reads what a graph yields: never a constant or an input of the network
            if index < len(node.inputs) and (value := node.inputs[index]) is not None and value.producer() is None:
                copy = Builder(node)("Identity", value)
                copy.shape, copy.type = value.shape, value.type
                node.replace_input_with(index, copy)
    rounds: dict[ir.Node, int] = {}  # how many kernel calls come before each node, on its longest path
    for node in model.graph:
        earlier = [value.producer() for value in node.inputs if value is not None]
        rounds[node] = max((rounds[n] + (n.op_type == "DeformConv") for n in earlier if n is not None), default=0)
    last = max(rounds.values())
    rounds |= {node: last for value in model.graph.outputs if (node := value.producer()) is not None}
    for index in range(last + 1):
        nodes = [node for node in model.graph if rounds[node] == index]
        if standard := [node for node in nodes if node.op_type != "DeformConv"]:
            yield _piece(model, standard)
        yield from (_call(Deform.of(node), encoding) for node in nodes if node.op_type == "DeformConv")


def _piece(model: ir.Model, nodes: list[ir.Node]) -> ir.Model:
    """Four-dimensional tensors enter and leave channels last, as the kernel and LiteRT want them."""
    inside = set(nodes)
    made = [value for node in nodes for value in node.outputs]
    read = dict.fromkeys(value for node in nodes for value in node.inputs if value is not None)
    entering = [value for value in read if value.producer() not in inside and not value.is_initializer()]
    leaving = [value for value in made if not inside.issuperset(value.consumers()) or value.is_graph_output()]
    fixed = [value for value in read if value.is_initializer()]
    view = ir.GraphView(
        entering, leaving, nodes=nodes, initializers=fixed, opset_imports=model.opset_imports, name="main"
    )
    graph = view.clone()
    for index, (value, original) in enumerate(zip(list(graph.outputs), leaving, strict=True)):
        if not original.is_graph_output():
            moved = _passed(value, ":moved")
            graph.outputs[index] = _passed(value)
            graph.extend([_move(value, moved, TO_NHWC), ir.node("Identity", [moved], outputs=[graph.outputs[index]])])
    for index, (value, original) in enumerate(zip(list(graph.inputs), entering, strict=True)):
        if not original.is_graph_input():
            graph.inputs[index] = _passed(value)
            inner = ir.Value(name=value.name, shape=value.shape, type=value.type)
            value.replace_all_uses_with(inner)
            graph.insert_before(graph[0], _move(graph.inputs[index], inner, TO_NCHW))
    return tidy(ir.Model(graph, ir_version=model.ir_version), infer_shapes=False)


def _passed(value: ir.Value, suffix: str = PASSED) -> ir.Value:
    sizes = np.array(shape(value))[TO_NHWC].tolist() if len(shape(value)) == 4 else shape(value)
    return ir.Value(name=f"{value.name}{suffix}", shape=ir.Shape(sizes), type=value.type)


def _move(source: ir.Value, result: ir.Value, order: list[int]) -> ir.Node:
    operator, attributes = ("Transpose", {"perm": order}) if len(shape(source)) == 4 else ("Identity", {})
    return ir.node(operator, [source], attributes, outputs=[result], name=f"{result.name}:move")


def _call(deform: Deform, encoding: Encoding) -> tuple[Kernel, bytes]:
    node = deform.node
    kernel = Kernel(
        [f"{value.name}{PASSED}" for value in (deform.x, deform.offset, deform.mask) if value is not None],
        f"{output(node).name}{PASSED}",
        *(deform.strides, deform.pads, deform.dilations, deform.groups, deform.offset_groups),
        encoding.kernel_grids.get(str(node.name)),
    )
    stored = weight(node).astype(np.float16 if encoding.halves(weight(node)) else np.float32)
    return kernel, safetensors.numpy.save({"weight": stored, "bias": bias(node).copy()})
