"""The CPU kernel as paths for the sweep: through its Python binding, or through a build of cpu_driver.cpp."""

import struct
import subprocess

import numpy as np
from alight.runtime.deform import DeformConv
from alight.runtime.quantization import Quantization

from .sweep import CASES, HOSTILE_CASES, Case

PRECISIONS = ("fp32", "int8")

# The shared sweep, and the edges of this kernel's own blocks, panels and integers.
CPU_CASES = (
    *CASES,
    *HOSTILE_CASES,
    Case("full-blocks", 512, 112, size=(3, 5)),
    Case("taps-across-blocks", 70, 9, size=(7, 8), kernel=(7, 7), offsets="hostile"),
    Case("largest-stride", size=(4, 60), strides=(2**31 - 1, 1)),
    Case("largest-dilation", kernel=(1, 3), dilations=(2**31 - 1, 1)),
)


def nhwc(array):
    return None if array is None else array.transpose(0, 2, 3, 1)


def nchw(array):
    return array.transpose(0, 3, 1, 2)


def calibrate(x, precision):
    return Quantization.from_range(x.min(), x.max()) if precision == "int8" else None


def make_layer(case, tensors, precision="fp32", **options):
    quantization = calibrate(tensors.x, precision)
    return DeformConv(tensors.weight, tensors.bias, **case.attributes, quantization=quantization, **options)


def inputs(tensors):
    return nhwc(tensors.x), nhwc(tensors.offset), nhwc(tensors.mask)


def binding(precision, **options):
    return lambda case, tensors: nchw(make_layer(case, tensors, precision, **options)(*inputs(tensors)))


def driver(command, precision, instruction_set, threads=2):
    def path(case, tensors):
        shape = (case.batch, *case.size, case.in_channels, case.out_channels, *case.kernel, *case.strides, *case.pads,
                 *case.dilations, case.groups, case.offset_groups)  # fmt: skip
        request = struct.pack("17ifii", *shape, *(calibrate(tensors.x, precision) or (0, 0)), threads)
        for array in (tensors.weight, tensors.bias, *inputs(tensors)):
            request += struct.pack("i", 0) if array is None else struct.pack("i", array.size) + array.tobytes()
        reply = subprocess.run([*command, instruction_set], input=request, capture_output=True, timeout=60)
        assert reply.returncode == 0, f"{case}: {reply.stderr.decode()}"
        return nchw(np.frombuffer(reply.stdout, np.float32).reshape(case.batch, *case.out_size, case.out_channels))

    return path
