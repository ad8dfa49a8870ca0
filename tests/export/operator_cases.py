"""Small pieces of PyTorch, each of which takes a tensor of the shape SHAPE."""

import torch
import torch.nn.functional as F
from torch import nn

SHAPE = (2, 6, 9, 8)
torch.manual_seed(0)
FIXED = {sizes: torch.randn(sizes) for sizes in [(8,), (6, 1, 1), (9, 1), (8, 5), (6, 5), (5,), (2, 6, 9, 8)]}


def trained(module):
    """A normalisation whose parameters are not the initial ones, which would hide mistakes."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(*((0.5, 2) if name in ("weight", "running_var") else (-0.5, 0.5)))
    return module


class Apply(nn.Module):
    def __init__(self, function, *modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, x):
        return self.function(x, *self.parts)


def conv(*settings, **named):
    return nn.Conv2d(6, 6, *settings or [1], **named)


def assign(x):
    x = x.clone()
    x[:, :2] = x[:, :2].sigmoid()
    x[..., 1] = 0
    return x


def resize(**settings):
    return lambda x: F.interpolate(x, **settings)


# These never leave the channels-last layout.
CHANNELS_LAST = {
    "conv": conv(3, 1, 1),
    "conv_valid": conv((2, 5), bias=False),
    "conv_strided": conv(3, 2, 1),
    "conv_strides_past_kernel": conv(2, (3, 4), (1, 0)),
    "conv_dilated": conv(3, (1, 2), (2, 1), (2, 3)),
    "conv_same": conv((2, 4), padding="same"),
    "conv_overpadded": conv(1, 1, 2),
    "conv_asymmetric": nn.Sequential(nn.ZeroPad2d((0, 1, 2, 0)), conv(3, 2)),
    "conv_reflecting": conv(3, 1, 1, padding_mode="reflect"),
    "conv_replicating": conv(3, 1, (1, 2), padding_mode="replicate"),
    "conv_circular": conv(3, 1, (2, 1), padding_mode="circular"),
    "conv_grouped": conv(3, 2, 1, groups=2),
    "conv_depthwise": conv(5, 2, 2, groups=6),
    "conv_depthwise_dilated": conv(3, 1, 2, 2, groups=6),
    "conv_depthwise_multiplier": nn.Conv2d(6, 12, 3, groups=6),
    "conv_one_channel": nn.Sequential(nn.Conv2d(6, 1, 1), nn.Conv2d(1, 4, 3)),
    "conv_norm_relu": nn.Sequential(conv(3, bias=False), trained(nn.BatchNorm2d(6)), nn.ReLU()),
    "conv_relu6": Apply(lambda x, conv: F.relu6(conv(x * 8)), conv()),
    "conv_weight_norm": nn.utils.parametrizations.weight_norm(nn.Conv2d(6, 60, 5)),
    "conv_transposed_cropped": nn.ConvTranspose2d(6, 6, 2, 3, (3, 0), (0, 2), groups=3),
    "conv_transposed_past_kernel": nn.ConvTranspose2d(6, 4, 1, 2, 0, 1),
    "conv_shared": Apply(lambda x, conv: conv(conv(x).relu()), conv(3)),
    "conv_shared_two_norms": Apply(
        lambda x, conv, a, b: a(conv(x)) + b(conv(-x)), conv(), *(trained(nn.BatchNorm2d(6)) for _ in "ab")
    ),
    "conv_read_before_relu": Apply(lambda x, conv: (y := conv(x)) + y.relu(), conv()),
    "conv_transposed": nn.ConvTranspose2d(6, 4, 2, 2),
    "conv_transposed_same": nn.Sequential(nn.ConvTranspose2d(6, 4, 4, 2, 1), trained(nn.BatchNorm2d(4)), nn.ReLU()),
    "conv_transposed_output_padding": nn.ConvTranspose2d(6, 4, 3, 2, 1, 1, bias=False),
    "conv_transposed_uneven": nn.ConvTranspose2d(6, 4, (2, 5), (3, 2), (0, 3), (2, 1)),
    "conv_transposed_grouped": nn.ConvTranspose2d(6, 4, 3, 2, 1, groups=2, dilation=(2, 1)),
    "conv_transposed_depthwise": nn.ConvTranspose2d(6, 6, 4, 2, 1, groups=6),
    "residual": Apply(lambda x, conv: (x + conv(x)).relu(), conv()),
    "add_self": lambda x: x + x,
    "add_pooled": Apply(lambda x, conv: x + conv(x.mean((2, 3), keepdim=True)), conv()),
    "squeeze_excite": Apply(lambda x, fc: x * fc(x.mean((2, 3))).sigmoid()[..., None, None], nn.Linear(6, 6)),
    "concat_channels": Apply(lambda x, conv: torch.cat([x, conv(x).relu(), x], 1), conv()),
    "concat_rows": Apply(lambda x, conv: torch.cat([conv(x), x], -2), conv()),
    "concat_zeros": lambda x: torch.cat([x, x.new_zeros(2, 1, 9, 8)], 1),
    "concat_empty": lambda x: torch.cat([x[:, :0], x, x[:, 6:], -x], 1),
    "concat_constant": lambda x: torch.cat([FIXED[SHAPE], x], 3),
    "max_pool": nn.MaxPool2d(2),
    "max_pool_padded": nn.MaxPool2d(3, 2, 1),
    "max_pool_after_relu": nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
    "max_pool_after_concat": lambda x: F.max_pool2d(torch.cat([x.relu(), F.relu6(-x)], 1), 3, 2, 1),
    "max_pool_after_signed_concat": lambda x: F.max_pool2d(torch.cat([x.relu(), x - 2], 1), 3, 2, 1),
    "max_pool_over_zeros": nn.Sequential(nn.ZeroPad2d((0, 2, 0, 2)), nn.MaxPool2d(2)),
    "max_pool_ceil": nn.MaxPool2d((2, 3), 2, ceil_mode=True),
    "max_pool_ceil_padded": nn.MaxPool2d(2, (2, 3), 1, ceil_mode=True),
    "max_pool_one_pixel": nn.MaxPool2d(1, 2),
    "max_pool_global": nn.AdaptiveMaxPool2d(1),
    "average_pool": nn.AvgPool2d((3, 2)),
    "average_pool_padded": nn.AvgPool2d(3, 2, 1),
    "average_pool_uncounted": nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "average_pool_uncounted_same": nn.AvgPool2d(3, 1, 1, count_include_pad=False),
    "average_pool_ceil": nn.AvgPool2d(2, ceil_mode=True),
    "average_pool_ceil_padded": nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    "average_pool_ceil_uncounted": nn.AvgPool2d((2, 3), (2, 3), 1, ceil_mode=True, count_include_pad=False),
    "average_pool_over_zeros": nn.Sequential(nn.ZeroPad2d(1), nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
    "average_pool_global": nn.AdaptiveAvgPool2d(1),
    "average_pool_adaptive": nn.AdaptiveAvgPool2d((3, 2)),
    "nearest": resize(scale_factor=2),
    "nearest_odd": resize(size=(14, 5)),
    "nearest_fraction": resize(scale_factor=(1.5, 0.7)),
    "bilinear": resize(scale_factor=2, mode="bilinear"),
    "bilinear_odd": resize(size=(5, 13), mode="bilinear"),
    "bilinear_corners": resize(size=(20, 5), mode="bilinear", align_corners=True),
    "bilinear_one_row": resize(size=(1, 5), mode="bilinear"),
    "bilinear_then_conv": Apply(lambda x, conv: conv(resize(size=(17, 16), mode="bilinear")(x)).relu(), conv()),
    "pad_channels": lambda x: F.pad(x, (0, 0, 1, 0, 0, 3)),
    "pad_value": lambda x: F.pad(x, (1, 2, 0, 1), value=0.5),
    "pad_negative": lambda x: F.pad(x, (-1, 2, 1, -3)),
    "slice": lambda x: x[:, 1:4, :-1, 2:],
    "slice_steps": lambda x: torch.cat([x[..., ::2, ::2], x[..., :9:2, 1::2]], 1),
    "flip": lambda x: x.flip(1, 3),
    "roll": lambda x: x.roll((2, -1), (2, 3)),
    "chunk": lambda x: (parts := x.chunk(2, 1))[0] * parts[1],
    "split": lambda x: torch.cat(x.split([1, 2, 3], 1)[::-1], 1),
    "select": lambda x: x[:, 2].unsqueeze(1),
    "index": lambda x: x.index_select(1, torch.tensor([5, 0, 0, 2])),
    "expand": lambda x: x.mean(2, keepdim=True).expand(-1, -1, 3, -1),
    "repeat": lambda x: x.repeat(1, 2, 1, 3),
    "flatten_pixels": lambda x: x.flatten(2).softmax(1).reshape(SHAPE),
    "linear_on_channels": Apply(lambda x, fc: fc(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), nn.Linear(6, 4)),
    "broadcast_channels": lambda x: x * FIXED[6, 1, 1],
    "broadcast_rows": lambda x: FIXED[9, 1] - x,
    "broadcast_columns": lambda x: x / (FIXED[8,].abs() + 1),
    "broadcast_both_ways": lambda x: x.mean(1, keepdim=True) * x.mean((2, 3), keepdim=True),
    "broadcast_lower_rank": lambda x: x + x.mean((0, 1)) + x.sum(),
    "maximum": lambda x: torch.maximum(x, x.flip(1)) - torch.minimum(x, FIXED[8,]) / 2,
    "power": lambda x: x**2 + (x.abs() + 1) ** -0.7 + 2**x,
    "functions": lambda x: x.sin() + x.cos() * x.exp() + (x.abs() + 1).log() + (x * x + 1).sqrt() + (-x).tanh(),
    "reciprocals": lambda x: (x * x + 1).rsqrt() + 1 / (x * x + 2),
    "clamp": lambda x: x.clamp(-0.3, 0.4) + x.clamp(min=0.1) + x.clamp(max=0.2),
    "relu6": lambda x: F.relu6(x * 9),
    "prelu": trained(nn.PReLU(6)),
    "prelu_shared": nn.PReLU(),
    "leaky_relu": nn.LeakyReLU(0.2),
    "elu": nn.ELU(0.7),
    "silu": nn.SiLU(),
    "mish": nn.Mish(),
    "softplus": nn.Softplus(),
    "hard_swish": lambda x: F.hardswish(x * 4),
    "hard_sigmoid": lambda x: F.hardsigmoid(x * 4),
    "gelu": nn.GELU(),
    "gelu_tanh": nn.GELU("tanh"),
    "softmax": nn.Softmax(1),
    "log_softmax": nn.LogSoftmax(1),
    "dropout": nn.Dropout2d(),
    "batch_norm": nn.Sequential(nn.ReLU(), trained(nn.BatchNorm2d(6))),
    "group_norm": trained(nn.GroupNorm(2, 6)),
    "group_norm_whole": nn.GroupNorm(1, 6, affine=False),
    "instance_norm": trained(nn.InstanceNorm2d(6, affine=True)),
    "layer_norm": trained(nn.LayerNorm((6, 9, 8))),
    "layer_norm_plain": nn.LayerNorm(8, elementwise_affine=False),
    "unit_length": lambda x: F.normalize(x, dim=1),
    "reductions": lambda x: x.amax(1, True) + x.amin((2, 3), True) + x.sum(-1, True) + x.max(1, True).values,
    "variance": lambda x: x.var((2, 3), keepdim=True),
}

REARRANGING = {
    "nearest_exact": resize(size=(14, 5), mode="nearest-exact"),
    "index_list": lambda x: x[:, [-1, 0, 3]],
    "six_dimensions": lambda x: x.view(2, 2, 3, 3, 3, 8).permute(0, 5, 3, 1, 4, 2).reshape(2, 8, 6, 9),
    "times_vector": lambda x: x @ FIXED[8,],
    "assignment": assign,
    "assignment_of_columns": lambda x: x.scatter(-1, torch.tensor([5, 0]).expand(2, 6, 9, 2), -x[..., 2:4]),
    "permute": lambda x: x.permute(3, 0, 2, 1),
    "transpose_and_add": lambda x: x[:, :, :8] + x[:, :, :8].transpose(2, 3),
    "reshape": lambda x: x.reshape(3, 4, 12, 6),
    "channel_shuffle": lambda x: x.view(2, 2, 3, 9, 8).transpose(1, 2).reshape(SHAPE),
    "pixel_shuffle": nn.Sequential(nn.Conv2d(6, 18, 1), nn.PixelShuffle(3)),
    "pixel_unshuffle": lambda x: F.pixel_unshuffle(x[:, :, :8], 2),
    "stack": lambda x: torch.stack([x, -x * x], 2).amax(2),
    "unbind": lambda x: torch.stack(x.unbind(1)[::2], 1),
    "five_dimensions": lambda x: x.view(2, 2, 3, 9, 8)[:, :, 1:, ::2].clamp(min=-1) - FIXED[8,],
    "expand_rank": lambda x: x.mean((0, 1)).expand(2, 3, 9, 8),
    "softmax_rows": nn.Softmax(2),
    "prelu_transposed": Apply(lambda x, prelu: prelu(x.transpose(1, 2)), trained(nn.PReLU(9))),
    "prelu_flat": Apply(lambda x, prelu: prelu(x.mean((2, 3))), trained(nn.PReLU(6))),
    "classifier": nn.Sequential(nn.Flatten(), nn.Linear(432, 16), nn.ReLU(), nn.Linear(16, 9), nn.Linear(9, 7)),
    "linear_norm": nn.Sequential(nn.Flatten(), nn.Linear(432, 8, False), trained(nn.BatchNorm1d(8)), nn.Linear(8, 9)),
    "linear_on_columns": nn.Linear(8, 5),
    "linear_on_vector": Apply(lambda x, fc: fc(x.mean((0, 2, 3))), nn.Linear(6, 9)),
    "addmm": lambda x: torch.addmm(FIXED[5,], x.mean((2, 3)), FIXED[6, 5], beta=0.5, alpha=2),
    "matmul": lambda x: x @ x.transpose(2, 3),
    "matmul_broadcast": lambda x: FIXED[8, 5].T @ x.transpose(2, 3),
    "conv_1d": Apply(lambda x, conv: conv(x.flatten(2)).relu(), nn.Conv1d(6, 4, 3, 2, 1, groups=2)),
    "reduce_dropping_axes": lambda x: x.amax(2) + x.sum(2),
    "adaptive_pool_uneven": lambda x: F.adaptive_avg_pool2d(x, (4, 11)),
    "resize_cubic": resize(scale_factor=2, mode="bicubic"),
    "resize_cubic_corners": resize(size=(5, 13), mode="bicubic", align_corners=True),
    "resize_by_no_whole_factor": resize(scale_factor=1.3, mode="bilinear"),
    "resize_antialiased": resize(size=(4, 3), mode="bilinear", antialias=True),
    "resize_1d": lambda x: F.interpolate(x.flatten(2), size=50, mode="linear"),
    "attention_fixed_mask": lambda x: F.scaled_dot_product_attention(x, x, x, torch.ones(9, 9).tril().bool()),
    "attention_idle_mask": lambda x: F.scaled_dot_product_attention(x, x, x, torch.ones(9, 9).bool()),
    "nan_to_zero": lambda x: torch.where(x.log().isnan(), 0, x),
    "irreducible_five_dimensions": lambda x: (
        x.view(2, 2, 3, 9, 8) - FIXED[2, 6, 9, 8].view(2, 2, 3, 9, 8)[:, :1, :, :1]
    ),
    "expanded_gate": lambda x: x * x.mean((2, 3), keepdim=True).sigmoid().expand_as(x),
    "scalar": lambda x: (x * x).mean(),
}

# Steps, which any rounding before them would move: these are compared in float32 alone.
STEPS = {
    "floor": lambda x: (x * 4).floor() + (x * 3).round(),
    "cast": lambda x: (x * 4).int(),
    "cast_to_bytes": lambda x: (x.sigmoid() * 255).to(torch.uint8),
    "moved_bytes": lambda x: torch.cat((x.sigmoid() * 255).byte().flip(1).transpose(2, 3).split(4, 1)[::-1], 1).float(),
    "integers": lambda x: ((x * 4).long() * 3 + 1 - (x * 2).long()).float(),
    "integer_clamp": lambda x: (x * 4).int().clamp(min=-1),
    "argmax": lambda x: x.argmax(1),
    "argmax_kept": lambda x: x.argmax(2, keepdim=True),
    "threshold": lambda x: x > 0.1,
    "logic": lambda x: ((x < 0.3) & ~(x.floor() == -1) | (x >= 1))[:, ::2].transpose(1, 3),
    "where": lambda x: torch.where(x <= FIXED[6, 1, 1], x * 2, 0.5),
    "lookup": lambda x: F.embedding((x[0, 0].sigmoid() * 8).long(), FIXED[8, 5]),
}
