"""Task-aligned assignment (Feng et al., TOOD), with CIoU, cross-entropy and distribution focal losses."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_iou, complete_box_iou_loss

from .network import BINS

CANDIDATES = 10  # cells for each object
BOX, CLASS, DISTRIBUTION = 7.5, 0.5, 1.5


def detection_loss(logits: Tensor, sides: Tensor, cells: Tensor, truths: Tensor, classes: Tensor) -> Tensor:
    """`truths` is (batch, objects, 4) in pixels, padded with empty boxes; `cells` has rows of x, y and stride."""
    sides, outward = sides.unflatten(2, (4, BINS)), cells.new_tensor([-1, -1, 1, 1])
    centres, strides = cells[:, :2].repeat(1, 2), cells[:, 2:]

    def boxes_of(bins: Tensor, cell: Tensor | slice) -> Tensor:
        distances = bins.float().softmax(-1) @ torch.arange(BINS, dtype=cells.dtype, device=cells.device)
        return centres[cell] + distances * strides[cell] * outward

    with torch.no_grad():
        inside = ((truths[:, :, None] - centres) * outward).amin(3) > 0
        owners, quality = _assign(logits.float().sigmoid(), boxes_of(sides, slice(None)), inside, truths, classes)
    image, cell = quality.nonzero(as_tuple=True)
    owner, weights, bins = (image, owners[image, cell]), quality[image, cell], sides[image, cell].float()

    wanted = torch.zeros_like(logits, dtype=torch.float32)
    wanted[image, cell, classes[owner]] = weights
    distances = ((truths[owner] - centres[cell]) * outward / strides[cell]).clamp(0, BINS - 1)
    nearest_two = (1 - (distances[..., None] - torch.arange(BINS, device=cells.device)).abs()).clamp(min=0)
    spread = -(nearest_two * bins.log_softmax(-1)).sum(2).mean(1)
    placing = BOX * complete_box_iou_loss(boxes_of(bins, cell), truths[owner]) + DISTRIBUTION * spread
    naming = CLASS * F.binary_cross_entropy_with_logits(logits.float(), wanted, reduction="sum")
    return (naming + (placing * weights).sum()) / weights.sum().clamp(min=1)


def _assign(scores: Tensor, boxes: Tensor, inside: Tensor, truths: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """For each cell, its object and the score that it should give it: 0 for the background."""
    overlaps = torch.stack([box_iou(*pair) for pair in zip(truths, boxes, strict=True)]).nan_to_num() * inside
    own_scores = scores.transpose(1, 2).take_along_dim(classes[..., None], 1)
    alignment = own_scores.sqrt() * overlaps**6
    best = alignment.topk(min(CANDIDATES, alignment.shape[2])).indices
    chosen = torch.zeros_like(inside).scatter(2, best, True) & inside
    owners = (overlaps * chosen).argmax(1, keepdim=True)  # a cell that two objects want goes to the one it fits best
    chosen &= torch.zeros_like(chosen).scatter(1, owners, True)
    alignment, overlaps = alignment * chosen, overlaps * chosen
    quality = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30) * overlaps.amax(2, keepdim=True)
    return owners[:, 0], quality.amax(1)
