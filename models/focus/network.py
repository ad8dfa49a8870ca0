"""The Siamese network that says which of two patches is the sharper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...runtime.tasks.focus.windows import WINDOW


class FocusNet(nn.Module):
    """The article joins two branches' features and applies two linear layers, so its logit is a sum of two terms.

    This gives both terms for one image: what it adds as the first of a pair, and what it adds as the second.
    """

    def __init__(self, first: int, second: int, third: int, hidden: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *(nn.Conv2d(1, first, 3, padding=1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(first, second, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2, ceil_mode=True)),
            *(nn.Conv2d(second, third, 3, padding=1), nn.ReLU(inplace=True)),
        )
        self.feature = nn.Conv2d(third, 2 * hidden, WINDOW)  # its rows for a first image, then those for a second
        self.output = nn.Linear(hidden, 2)

    def forward(self, grey: Tensor) -> Tensor:
        return self.terms(self.branch(grey))

    def terms(self, features: Tensor) -> Tensor:
        weight, bias = self.output.weight.diff(dim=0), self.output.bias.diff()  # a softmax of two is a sigmoid
        return F.conv2d(self.feature(features), weight.repeat(2, 1)[..., None, None], bias.repeat(2) / 2, groups=2)

    @torch.no_grad()
    def folded(self) -> "FocusNet":
        """The same function with a hidden layer one wide, and so a seventh of the published network's work."""
        twin = FocusNet(1, 1, self.feature.in_channels, 1).eval()
        twin.branch, mixing = self.branch, self.output.weight.diff(dim=0)[0]
        for name, parameter in self.feature.named_parameters():
            twin.feature.get_parameter(name).copy_(
                torch.einsum("h,rh...->r...", mixing, parameter.unflatten(0, (2, -1)))
            )
        twin.output.load_state_dict({"weight": torch.tensor([[0.0], [1.0]]), "bias": self.output.bias})
        return twin
