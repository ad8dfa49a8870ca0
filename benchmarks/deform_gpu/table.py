"""Times every contender at every shape, and prints a Markdown table."""

import torch

from tests.kernels.cuda_kernel import ALL_NCHW, PRECISIONS, Kernel, Variant
from tests.kernels.sweep import Case, check

from . import contenders, timing

SHAPES = (
    Case("64→64, 80×80", 64, 64, (80, 80)),
    Case("128→128, 40×40", 128, 128, (40, 40)),
    Case("256→256, 20×20", 256, 256, (20, 20)),
    Case("96→160, 45×60, stride 2", 96, 160, (45, 60), strides=(2, 2)),
    Case("128→128, 40×40, 4 offset groups, batch 8", 128, 128, (40, 40), offset_groups=4, batch=8),
)


def measure(kernel: Kernel, case: Case, dtype: torch.dtype) -> dict[str, str]:
    """One row of the table."""

    def time_checked(run: contenders.Run) -> float:
        time, output = timing.time_in_graph(run)
        check(lambda *_: output.cpu().float().numpy(), case, PRECISIONS[dtype])
        return time

    def time_fused(variant: Variant) -> float:
        return time_checked(contenders.fused(kernel, case, variant))

    tiles = [time_fused(Variant(dtype, dtype, tile=tile)) for tile in kernel.tiles]
    baseline = time_checked(contenders.im2col_cublas(kernel, case, dtype))
    torchvision = contenders.torchvision(kernel, case, dtype)
    return {
        "3×3 layer": case.name,
        "Type": PRECISIONS[dtype],
        "Alight NHWC, each tile": " / ".join(f"{time:.1f}" for time in tiles),
        "Alight NHWC, default tile": f"{time_fused(Variant(dtype, dtype)):.1f}",
        "Alight NCHW": f"{time_fused(Variant(dtype, dtype, ALL_NCHW)):.1f}",
        "im2col + cuBLAS": f"{baseline:.1f}",
        "torchvision, eager": f"{timing.time_eagerly(torchvision):.1f}" if torchvision else "not installed",
        "Dense": f"{timing.time_in_graph(contenders.dense(kernel, case, dtype))[0]:.1f}",
        "Best tile's speed-up over im2col": f"{baseline / min(tiles):.2f}×",
    }


def print_table(kernel: Kernel, shapes: tuple[Case, ...] = SHAPES) -> None:
    rows = [measure(kernel, case, dtype) for dtype in (torch.float16, torch.float32) for case in shapes]
    for cells in (rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print(f"| {' | '.join(cells)} |", flush=True)
