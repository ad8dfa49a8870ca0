"""Captures all the operator cases as branches of one module, and hands each out as a graph."""

import functools

import onnx_ir as ir
import torch
from torch import nn

from .harness import captured, noise
from .operator_cases import CHANNELS_LAST, REARRANGING, SHAPE, STEPS, Apply


class Branches(nn.Module):
    """One output for each case. Convolutions on both sides give it channels-last and INT8 neighbours."""

    def __init__(self, cases, bare=False):
        super().__init__()
        torch.manual_seed(0)
        self.stem, self.branches = nn.Conv2d(6, 6, 1), nn.ModuleDict()
        for name, case in cases.items():
            case = case.eval() if isinstance(case, nn.Module) else Apply(case)
            result, tail = case(torch.zeros(SHAPE)), []
            if result.ndim == 4 and not bare:
                tail = [nn.Conv2d(result.shape[1], 5, 1, bias=False), nn.Conv2d(5, 5, 1, bias=False)]
            self.branches[f"{name}_"] = nn.Sequential(case, *tail)

    def forward(self, x):
        x = self.stem(x)
        return {name[:-1]: layers(x) for name, layers in self.branches.items()}


@functools.cache
def all_branches(bare):
    return captured(Branches(STEPS if bare else CHANNELS_LAST | REARRANGING, bare), noise(*SHAPE))


def branch(name):
    """One capture serves many cases, each cut out as a graph of its own."""
    model, inputs, expected = all_branches(name in STEPS)
    (result,) = (value for value in model.graph.outputs if value.name == name)
    graph = ir.convenience.extract(model.graph, model.graph.inputs, [result])
    return ir.Model(graph, ir_version=model.ir_version), inputs, {name: expected[name]}
