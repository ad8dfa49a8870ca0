"""The implementations to time. Each places a case's tensors on the kernel's device, and returns a call that runs it."""

import math
from collections.abc import Callable
from pathlib import Path

import torch

from tests.kernels.cuda_kernel import ALL_NCHW, SOURCE, Kernel, Operands, Variant
from tests.kernels.sweep import Case

SOURCES = (SOURCE, Path(__file__).with_name("im2col.cu"))

Run = Callable[[], torch.Tensor]


def fused(kernel: Kernel, case: Case, variant: Variant) -> Run:
    operands = Operands(case, case.tensors(), variant, kernel.device)

    def run() -> torch.Tensor:
        kernel.launch(operands.call)
        return operands.output

    return run


def im2col_cublas(kernel: Kernel, case: Case, dtype: torch.dtype) -> Run:
    operands = Operands(case, case.tensors(), Variant(dtype, dtype, ALL_NCHW), kernel.device)
    assert case.groups == 1 and operands.bias is not None, "the baseline takes one group and a bias"
    bias = operands.bias[:, None]
    weight = operands.weight.flatten(1).expand(case.batch, -1, -1)
    columns = weight.new_empty(case.batch, weight.shape[2], math.prod(case.out_size))
    operands.call.output = columns.data_ptr()

    def run() -> torch.Tensor:
        kernel.launch(operands.call, "im2col_launch")
        return torch.baddbmm(bias, weight, columns).unflatten(2, case.out_size)

    return run


def dense(kernel: Kernel, case: Case, dtype: torch.dtype) -> Run:
    """An ordinary convolution of the same size, in NHWC and with no bias: the floor."""
    operands = Operands(case, case.tensors(), Variant(dtype), kernel.device)
    return lambda: torch.conv2d(operands.x, operands.weight, None, case.strides, case.pads[:2], case.dilations)


def torchvision(kernel: Kernel, case: Case, dtype: torch.dtype) -> Run | None:
    """None where torchvision is not installed."""
    try:
        from torchvision.ops import deform_conv2d
    except ImportError:
        return None
    operands = Operands(case, case.tensors(), Variant(dtype, dtype, ALL_NCHW), kernel.device)
    tensors = (operands.x, operands.offset, operands.weight, operands.bias)
    return lambda: deform_conv2d(*tensors, case.strides, case.pads[:2], case.dilations, operands.mask)
