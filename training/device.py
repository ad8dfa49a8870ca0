"""Where training runs, and in which arithmetic."""

import ctypes
import platform
from contextlib import AbstractContextManager
from typing import Any

import torch

from ..runtime.errors import AlightError


def choose_device(name: str | None) -> torch.device:
    """By default a CUDA GPU, if there is one."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    present = [*(["cuda", *gpus] if gpus else []), "cpu"]
    if name not in (None, *present):
        raise AlightError(f"Cannot train on {name!r}. This machine has: {', '.join(present)}.")
    device = torch.device(name or present[0])
    if device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        # Keep freed memory, so that each step's tensors are not mapped afresh.
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
    return device


def quick_arithmetic(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it. The weights stay float32."""
    on_gpu = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    on_cpu = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=on_gpu or on_cpu)
