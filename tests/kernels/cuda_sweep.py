"""The sweep over every variant of the CUDA kernel, as a program for a sanitizer to watch.

python -m tests.kernels.cuda_sweep LIBRARY cuda|cpu [CASE...]
"""

import sys

import torch

from .cuda_kernel import ALL_NCHW, NCHW, NHWC, Kernel, Variant
from .sweep import CASES, HOSTILE_CASES, Case, check

# Vector loads meet the edges of tiles, steps and passes only where the channels are a multiple of 8.
VECTOR_CASES = (
    Case("vectors-over-tiles", 24, 136, size=(9, 8), batch=2),
    Case("vectors-over-passes", 72, 16, size=(6, 7), kernel=(5, 4), strides=(1, 2), dilations=(1, 2), offsets="far"),
    Case("vectors-across-offset-groups", 48, 20, size=(5, 7), groups=2, offset_groups=3),
)
ALL_CASES = (*CASES, *HOSTILE_CASES, *VECTOR_CASES)


def variants(kernel):
    for dtype in (torch.float16, torch.float32):
        yield from (Variant(dtype, tile=tile) for tile in kernel.tiles)
        yield Variant(dtype, dtype, ALL_NCHW)
    yield Variant(offset_dtype=torch.float16, layouts=(NHWC, NHWC, NCHW))
    yield Variant(layouts=(NHWC, NCHW, NHWC))


def main(library, device, *names):
    kernel = Kernel(library, device)
    cases = [case for case in ALL_CASES if not names or case.name in names]
    for variant in variants(kernel):
        print(variant, end=": ", flush=True)
        error = max(check(kernel.path(variant), case, variant.precision) for case in cases)
        print(f"{len(cases)} cases, largest error {error:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
