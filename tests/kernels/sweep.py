"""One seeded table of deformable convolutions, and one check of any implementation against the reference.

It needs NumPy alone. An implementation is a callable `path(case, tensors)` that returns the NCHW output:

    for case in CASES:
        check(path, case)
"""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .reference import deform_conv, output_size

# The largest error allowed in any element, as a share of the largest expected magnitude.
TOLERANCES = {"fp32": 2e-5, "fp16": 2e-3, "int8": 3e-2}

HOSTILE_OFFSETS = (np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 2.0**32, 1e9, -1e9, 65504, -65504)


class Tensors(NamedTuple):
    """The operator's inputs in ONNX's order, NCHW and float32."""

    x: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    bias: np.ndarray | None
    mask: np.ndarray | None


@dataclass(frozen=True)
class Case:
    name: str
    in_channels: int = 8
    out_channels: int = 8
    size: tuple[int, int] = (9, 11)
    kernel: tuple[int, int] = (3, 3)
    strides: tuple[int, int] = (1, 1)
    pads: tuple[int, int, int, int] = (1, 1, 1, 1)  # top, left, bottom, right
    dilations: tuple[int, int] = (1, 1)
    groups: int = 1
    offset_groups: int = 1
    batch: int = 1
    mask: bool = True
    bias: bool = True
    offsets: str = "near"  # or "whole" (pixels, so that samples land on borders), "far", "hostile"

    def __str__(self):
        return self.name

    @property
    def attributes(self):
        """The keyword arguments of the reference."""
        return {name: getattr(self, name) for name in ("strides", "pads", "dilations", "groups", "offset_groups")}

    @property
    def out_size(self):
        return output_size(self.size, self.kernel, self.strides, self.pads, self.dilations)

    def tensors(self):
        """Seeded inputs. Half precision holds every ordinary value exactly, so all paths see the same numbers."""
        random = np.random.default_rng(zlib.crc32(self.name.encode()))

        def rounded(values):
            return values.astype(np.float16).astype(np.float32)

        taps = self.kernel[0] * self.kernel[1]
        depth = self.in_channels // self.groups
        x = rounded(random.normal(0.3, 1, (self.batch, self.in_channels, *self.size)))
        weight = rounded(random.normal(0, (depth * taps) ** -0.5, (self.out_channels, depth, *self.kernel)))
        bias = rounded(random.normal(0, 0.3, self.out_channels))
        mask = rounded(random.uniform(0, 1, (self.batch, self.offset_groups * taps, *self.out_size)))
        offset = rounded(random.normal(0, 1.5, (self.batch, self.offset_groups * taps * 2, *self.out_size)))
        chosen = random.random(offset.shape) < 0.25
        if self.offsets == "whole":
            offset = np.round(offset)
        elif self.offsets == "far":
            offset[chosen] = rounded(random.normal(0, 3 * max(self.size), chosen.sum()))
        elif self.offsets == "hostile":
            offset[chosen] = random.choice(HOSTILE_OFFSETS, chosen.sum())
        return Tensors(x, weight, offset, bias if self.bias else None, mask if self.mask else None)


def random_case(seed):
    """Every parameter drawn at once, for the combinations that nobody thought of."""
    random = np.random.default_rng(seed)

    def draw(low, high):
        return int(random.integers(low, high + 1))

    kernel, dilations = (draw(1, 4), draw(1, 4)), (draw(1, 3), draw(1, 3))
    groups, offset_groups = draw(1, 3), draw(1, 4)
    return Case(
        f"random-{seed}",
        in_channels=int(np.lcm(groups, offset_groups)) * draw(1, 11),
        out_channels=groups * draw(1, 23),
        size=(dilations[0] * (kernel[0] - 1) + draw(2, 12), dilations[1] * (kernel[1] - 1) + draw(2, 12)),
        kernel=kernel,
        strides=(draw(1, 3), draw(1, 3)),
        pads=(draw(0, 2), draw(0, 2), draw(0, 2), draw(0, 2)),
        dilations=dilations,
        groups=groups,
        offset_groups=offset_groups,
        batch=draw(1, 3),
        mask=draw(0, 3) > 0,
        bias=draw(0, 1) > 0,
        offsets=("near", "near", "whole", "far")[draw(0, 3)],
    )


# Every offset here is finite, so any implementation of the operator must pass.
CASES = (
    Case("plain"),
    Case("no-mask", mask=False),
    Case("no-bias", bias=False),
    Case("no-mask-no-bias", mask=False, bias=False),
    Case("batch", batch=3),
    Case("kernel-1x1", kernel=(1, 1), pads=(0, 0, 0, 0)),
    Case("kernel-2x5", kernel=(2, 5)),
    Case("kernel-7x7", 3, 10, kernel=(7, 7), strides=(2, 2), pads=(3, 3, 3, 3)),
    Case("stride-2", strides=(2, 2), batch=2),
    Case("stride-3x1", strides=(3, 1)),
    Case("no-padding", pads=(0, 0, 0, 0)),
    Case("asymmetric-padding", pads=(0, 3, 2, 1)),
    Case("dilation-2x3", dilations=(2, 3), pads=(2, 3, 2, 3)),
    Case("groups", 12, 18, groups=3),
    Case("depthwise", 19, 19, groups=19),
    Case("depthwise-multiplier", 6, 12, groups=6, offset_groups=2),
    Case("offset-groups", 32, 16, offset_groups=4),
    Case("offset-group-per-channel", 5, 7, offset_groups=5),
    Case("groups-across-offset-groups", 30, 10, groups=2, offset_groups=3, batch=2),
    Case("wide-groups", 128, 96, size=(6, 7), groups=2, offset_groups=4),
    Case("one-channel", 1, 1),
    Case("odd-channels", 37, 71, size=(7, 5)),
    Case("round-channels", 64, 64, size=(12, 16)),
    Case("deep", 259, 35, size=(5, 6)),
    Case("many-pixels", 16, 24, size=(37, 41)),
    Case("long-rows", 4, 4, size=(2, 150)),  # half precision is too coarse for positions beyond 64
    Case("one-pixel", size=(1, 1), batch=2, offsets="whole"),
    Case("whole-offsets", offsets="whole"),
    Case("far-offsets", offsets="far", batch=2),
    *map(random_case, range(16)),
)

# NaN, infinite and huge offsets, which Alight's own kernels promise to sample as zero.
HOSTILE_CASES = (
    Case("hostile", offsets="hostile"),
    Case("hostile-wide", 64, 32, offsets="hostile", batch=2, mask=False),
    Case("hostile-groups", 30, 10, strides=(2, 1), groups=2, offset_groups=3, offsets="hostile"),
)


def check(path, case, precision="fp32"):
    """Asserts that `path(case, tensors)` matches the reference, and returns its error, in the unit of TOLERANCES."""
    expected = deform_conv(*case.tensors(), **case.attributes)
    actual = np.asarray(path(case, case.tensors()))
    assert actual.shape == expected.shape, f"{case}: the output's shape is {actual.shape}, not {expected.shape}"
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    assert error <= TOLERANCES[precision], f"{case}: error {error:.3g} is above {TOLERANCES[precision]} ({precision})"
    return error
