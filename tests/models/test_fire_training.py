"""PDENet's training-only forms, its loss and its augmentation."""

import numpy as np
import pytest
import torch
from alight.models.fire.augment import compose
from alight.models.fire.head import ElasticConv, deform_by_rows
from alight.models.fire.loss import detection_loss
from alight.runtime.tasks.detection.boxes import cells, decode, suppress
from alight.validation.yolo import Objects
from torchvision.ops import deform_conv2d


@pytest.mark.parametrize("seed", range(4))
def test_the_training_form_has_torchvisions_values_and_gradients(seed):
    torch.manual_seed(seed)
    tensors = [torch.randn(2, 5, 6, 9), 3 * torch.randn(2, 18, 6, 9), torch.rand(2, 9, 6, 9), torch.randn(4, 5, 3, 3)]
    x, offset, mask, weight = (tensor.requires_grad_() for tensor in tensors)
    ours, theirs = deform_by_rows(x, offset, mask, weight), deform_conv2d(x, offset, weight, padding=1, mask=mask)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(y.sin().sum(), tensors) for y in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=0)


def test_a_fresh_elastic_convolution_is_the_rigid_one():
    layer, x = ElasticConv(16), torch.randn(2, 16, 7, 5)
    layer.rigid = True
    torch.testing.assert_close(layer.train()(x), layer.eval()(x), atol=1e-4, rtol=0)


def test_minimising_the_loss_gives_outputs_that_the_runtime_decodes_to_the_truth():
    grid = cells(160, 96)
    truths = torch.tensor([[[10.0, 12, 52, 70], [70, 5, 150, 90], [0, 0, 0, 0]], [[0, 0, 0, 0]] * 3])
    classes = torch.tensor([[1, 0, 0], [0, 0, 0]])
    logits, sides = (
        torch.full((2, len(grid), 2), -4.0, requires_grad=True),
        torch.zeros(2, len(grid), 64, requires_grad=True),
    )
    optimiser = torch.optim.Adam([logits, sides], 0.2)
    for _ in range(200):
        optimiser.zero_grad()
        detection_loss(logits, sides, torch.tensor(grid), truths, classes).backward()
        optimiser.step()
    found, none = (
        suppress(decode(logits[i].detach().numpy(), sides[i].detach().numpy(), grid, 0.5), 0.5) for i in (0, 1)
    )
    np.testing.assert_allclose(found.boxes[np.argsort(-found.classes)], truths[0, :2], atol=1.5)
    assert not len(none.boxes)


@pytest.mark.parametrize("count", [1, 4])
def test_boxes_follow_their_objects_through_augmentation(count):
    photo, random, seen = np.zeros((200, 300, 3), np.uint8), np.random.default_rng(0), 0
    photo[40:120, 30:150] = 255
    objects = Objects(np.array([[0.1, 0.2, 0.5, 0.6]]), np.array([1]))
    for _ in range(60):
        picture, found = compose([(photo, objects)] * count, 192, 200, 0.4, random)
        bright = picture.min(2) > 130
        for x1, y1, x2, y2 in np.rint(found.boxes).astype(int):
            assert bright[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].all()
            bright[max(y1 - 1, 0) : y2 + 1, max(x1 - 1, 0) : x2 + 1] = False
            seen += 1
        assert bright.mean() < 0.05, "only slivers go without a box"
    assert seen > 40 * count
