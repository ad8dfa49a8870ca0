"""The losses of the two stages."""

import torch
import torch.nn.functional as F
from torch import Tensor


def contrastive_loss(optical: Tensor, sar: Tensor, log_scale: Tensor) -> Tensor:
    """Row i of each shows the same place. Each must pick its partner, in both directions."""
    logits = F.normalize(optical) @ F.normalize(sar).T * log_scale.exp().clamp(max=100)
    partners = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, partners) + F.cross_entropy(logits.T, partners)) / 2


def triplet_loss(features: Tensor, identities: Tensor) -> Tensor:
    """Each chip's farthest match against its nearest stranger, with the soft margin of the authors' code."""
    distances = (features[:, None] - features).square().sum(2).clamp(min=1e-12).sqrt()
    same = identities[:, None] == identities
    return F.softplus(distances.masked_fill(~same, 0).amax(1) - distances.masked_fill(same, torch.inf).amin(1)).mean()
