"""TransOSS: a ViT with a tokeniser for each modality, under the names that the authors' checkpoint has."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...runtime.tasks.ships.task import HEIGHT, WIDTH

WIDTHS = {"tiny": 192, "small": 384, "base": 768}
DEPTH, HEAD, PATCH = 12, 64, 16
GRID = (HEIGHT // PATCH, WIDTH // PATCH)
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODALITY_GAIN = 3.0


class Tokeniser(nn.Module):
    """The checkpoint's convolution, run as the linear layer over whole patches that it is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(3, width, PATCH, PATCH)

    def forward(self, patches: Tensor) -> Tensor:
        return F.linear(patches, self.proj.weight.permute(0, 2, 3, 1).flatten(1), self.proj.bias)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, asking: Tensor) -> Tensor:
        """Queries are scaled in their weights, so that no product overflows half precision."""
        weights, biases = self.qkv.weight.unflatten(0, (3, -1)), self.qkv.bias.unflatten(0, (3, -1))
        query, key, value = (
            F.linear(tokens, weights[part] * scale, biases[part] * scale).unflatten(-1, (-1, HEAD)).transpose(1, 2)
            for part, (tokens, scale) in enumerate([(asking, HEAD**-0.5), (x, 1), (x, 1)])
        )
        return self.proj(((query @ key.mT).softmax(-1) @ value).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.attn, self.norm2 = nn.LayerNorm(width, 1e-6), Attention(width), nn.LayerNorm(width, 1e-6)
        layers = OrderedDict[str, nn.Module](
            fc1=nn.Linear(width, 4 * width), act=nn.GELU(), fc2=nn.Linear(4 * width, width)
        )
        self.mlp = nn.Sequential(layers)

    def forward(self, x: Tensor, class_only: bool) -> Tensor:
        normal = self.norm1(x)
        x = x[:, :1] + self.attn(normal, normal[:, :1]) if class_only else x + self.attn(normal, normal)
        return x + self.mlp(self.norm2(x))


class TransOSS(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.patch_embed, self.patch_embed_SAR = Tokeniser(width), Tokeniser(width)
        self.cls_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.pos_embed = nn.Parameter(0.02 * torch.randn(1, 1 + GRID[0] * GRID[1], width))
        self.mie_embed = nn.Parameter(0.02 * torch.randn(2, 1, width))
        self.wh_embed = nn.Sequential(OrderedDict(linear_layer=nn.Linear(3, width)))
        self.blocks = nn.ModuleList(Block(width) for _ in range(DEPTH))
        self.norm = nn.LayerNorm(width, 1e-6)
        for name, values in (("mean", MEAN), ("deviation", DEVIATION)):
            self.register_buffer(name, torch.tensor(values * PATCH**2), persistent=False)

    def forward(self, chip: Tensor, sar: Tensor, size: Tensor) -> Tensor:
        """`chip` is uint8 with channels last, `sar` (n, 1) is 0 or 1, and `size` is (n, 3). Not yet of unit length."""
        rows = (chip.float() / 255).reshape(-1, PATCH, GRID[1], PATCH * 3)
        patches = rows.transpose(1, 2).reshape(len(chip), -1, PATCH * PATCH * 3)
        mean, deviation = (self.get_buffer(name) for name in ("mean", "deviation"))
        patches, sar = (patches - mean) * (1 / deviation), sar[..., None]
        tokens = self.patch_embed(patches) * (1 - sar) + self.patch_embed_SAR(patches) * sar
        modality = MODALITY_GAIN * (self.mie_embed[0] * (1 - sar) + self.mie_embed[1] * sar)
        x = torch.cat([self.cls_token.expand(len(chip), -1, -1), tokens], 1) + self.pos_embed + modality
        x = torch.cat([x, self.wh_embed(size)[:, None]], 1)
        for index, block in enumerate(self.blocks, 1):
            x = block(x, class_only=index == DEPTH)  # nothing reads the other tokens after it
        return self.norm(x).flatten(1)
