"""The CUDA kernel's C interface, called on PyTorch tensors: on a GPU, or on the CPU when the library is emulated."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

import torch

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "kernels/cuda/deform_conv_cuda.cu"

TYPES = {torch.float32: 0, torch.float16: 1}
PRECISIONS = {torch.float32: "fp32", torch.float16: "fp16"}
NCHW, NHWC = 0, 1
ALL_NCHW = (NCHW, NCHW, NCHW)


class Call(ctypes.Structure):
    _fields_ = (
        ("shape", ctypes.c_int32 * 17),
        *((name, ctypes.c_int32) for name in ("type", "offset_type", "input_layout", "weight_layout", "output_layout")),
        ("tile", ctypes.c_int32),
        *((name, ctypes.c_void_p) for name in ("input", "weight", "offset", "bias", "mask", "output")),
    )


@dataclass(frozen=True)
class Variant:
    """One way to hand a case to the kernel."""

    dtype: torch.dtype = torch.float16
    offset_dtype: torch.dtype = torch.float32
    layouts: tuple[int, int, int] = (NHWC, NHWC, NHWC)  # input, weight, output
    tile: int = 0

    @property
    def precision(self):
        return PRECISIONS[self.dtype]

    def __str__(self):
        layouts = "/".join(("NCHW", "NHWC")[layout] for layout in self.layouts)
        return f"{self.precision}, {PRECISIONS[self.offset_dtype]} offsets, {layouts}, tile {self.tile}"


class Operands:
    """A case's tensors on a device, and the call that points at them."""

    def __init__(self, case, tensors, variant, device):
        def place(values, dtype=variant.dtype, layout=NCHW):
            memory_format = torch.channels_last if layout == NHWC else torch.contiguous_format
            # Converted on the host, so that a sanitizer has no kernel of PyTorch's to watch.
            laid_out = torch.empty(values.shape, dtype=dtype, memory_format=memory_format)
            return laid_out.copy_(torch.as_tensor(values)).to(device)

        self.x = place(tensors.x, layout=variant.layouts[0])
        self.weight = place(tensors.weight, layout=variant.layouts[1])
        self.offset = place(tensors.offset, variant.offset_dtype)
        self.bias = None if tensors.bias is None else place(tensors.bias)
        self.mask = None if tensors.mask is None else place(tensors.mask)
        unwritten = torch.full((case.batch, case.out_channels, *case.out_size), torch.nan)
        self.output = place(unwritten, layout=variant.layouts[2])
        self.tensors = (self.x, self.weight, self.offset, self.bias, self.mask, self.output)
        sizes = (case.batch, *case.size, case.in_channels, case.out_channels, *case.kernel)
        self.call = Call(
            (*sizes, *case.strides, *case.pads, *case.dilations, case.groups, case.offset_groups),
            TYPES[variant.dtype],
            TYPES[variant.offset_dtype],
            *variant.layouts,
            variant.tile,
            *(None if tensor is None else tensor.data_ptr() for tensor in self.tensors),
        )

    def result(self):
        return self.output.cpu().float().numpy()


class Kernel:
    def __init__(self, library, device):
        self.library = ctypes.CDLL(str(library))
        self.device = device
        self.tiles = range(1, self.library.alight_deform_cuda_tile_count() + 1)

    def launch(self, call, function="alight_deform_cuda_launch"):
        """Queues the call on PyTorch's current stream."""
        stream = torch.cuda.current_stream().cuda_stream if self.device == "cuda" else None
        entry = getattr(self.library, function)
        entry.restype = ctypes.c_char_p
        if error := entry(ctypes.byref(call), ctypes.c_void_p(stream)):
            raise RuntimeError(error.decode())

    def path(self, variant):
        """This variant as the sweep takes it."""

        def run(case, tensors):
            operands = Operands(case, tensors, variant, self.device)
            self.launch(operands.call)
            return operands.result()

        return run
