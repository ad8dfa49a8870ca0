"""The specification of deformable convolution: plain float64 NumPy, in ONNX DeformConv's NCHW conventions."""

import itertools

import numpy as np


def output_size(size, kernel, strides, pads, dilations):
    """The output's (height, width). `pads` is (top, left, bottom, right)."""
    return tuple(
        (size[axis] + pads[axis] + pads[axis + 2] - dilations[axis] * (kernel[axis] - 1) - 1) // strides[axis] + 1
        for axis in range(2)
    )


def bilinear(image, y, x):
    """Samples a (channels, height, width) image that is zero outside its borders and at non-finite positions."""
    _, height, width = image.shape
    near = (y > -1) & (y < height) & (x > -1) & (x < width)
    y, x = np.where(near, y, -2), np.where(near, x, -2)
    samples = np.zeros(image.shape[:1] + y.shape)
    for row, column in itertools.product((np.floor(y), np.floor(y) + 1), (np.floor(x), np.floor(x) + 1)):
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        share = (1 - abs(y - row)) * (1 - abs(x - column))
        samples[:, inside] += share[inside] * image[:, row[inside].astype(int), column[inside].astype(int)]
    return samples


def deform_conv(
    x, weight, offset, bias=None, mask=None, strides=(1, 1), pads=(0, 0, 0, 0), dilations=(1, 1), groups=1,
    offset_groups=1,
):  # fmt: skip
    """ONNX DeformConv, with the inputs in its order."""
    x, weight, offset = (np.asarray(array, np.float64) for array in (x, weight, offset))
    batch, channels = x.shape[:2]
    kernel = weight.shape[2:]
    size = output_size(x.shape[2:], kernel, strides, pads, dilations)
    offset = offset.reshape(batch, offset_groups, *kernel, 2, *size)
    mask = np.ones_like(offset[..., 0, :, :]) if mask is None else mask.reshape(batch, offset_groups, *kernel, *size)
    x = x.reshape(batch, offset_groups, -1, *x.shape[2:])
    rows, columns = np.indices(size)

    samples = np.zeros((*x.shape[:3], *kernel, *size))
    for image, group, i, j in np.ndindex(batch, offset_groups, *kernel):
        dy, dx = offset[image, group, i, j]
        at_y = rows * strides[0] - pads[0] + i * dilations[0] + dy
        at_x = columns * strides[1] - pads[1] + j * dilations[1] + dx
        samples[image, group, :, i, j] = bilinear(x[image, group], at_y, at_x) * mask[image, group, i, j]

    depth = channels // groups * kernel[0] * kernel[1]
    output = weight.reshape(groups, -1, depth) @ samples.reshape(batch, groups, depth, -1)
    output = output.reshape(batch, -1, *size)
    return output if bias is None else output + bias[:, None, None]
