"""Small models as a user would bring them, with seeded weights, and samples for them."""

import numpy as np
import torch
from torch import nn

MODEL = f"{__file__}:plain"
BUDGET = 0.05
SHAPE = (1, 3, 32, 32)


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 24, 3, padding=1), nn.ReLU())
        self.down = nn.Sequential(nn.Conv2d(24, 32, 3, stride=2, padding=1), nn.ReLU())
        self.wide = nn.Sequential(nn.Conv2d(32, 48, 3, padding=1), nn.ReLU())
        self.deep = nn.Sequential(nn.Conv2d(48, 40, 3, padding=1), nn.ReLU())
        self.head = nn.Conv2d(40, 4, 1)

    def forward(self, image):
        features = self.head(self.deep(self.wide(self.down(self.stem(image)))))
        return {"map": features, "summary": features.mean((2, 3))}


def sample(seed):
    return np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)


def write_samples(folder, count):
    folder.mkdir(exist_ok=True)
    for index in range(count):
        np.save(folder / f"{index:03}.npy", sample(index + 1))
    return folder


def plain(seed=0):
    torch.manual_seed(seed)
    model = Tiny()
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return model, (torch.tensor(sample(0)),)


def other_weights():
    return plain(seed=1)


class Spiked(nn.Module):
    """Adds a huge value at one position of every channel, as some transformers do. Equalisation cannot even it out."""

    def __init__(self, convolution):
        super().__init__()
        self.convolution = convolution
        self.register_buffer("spike", torch.ones(1, 1, 16, 16))
        self.spike[..., 0, 0] = 300

    def forward(self, x):
        return self.convolution(x * self.spike).clamp(0, 6)


def with_outliers():
    model, examples = plain()
    model.wide = Spiked(model.wide[0])
    return model, examples


def answers(image, build=plain):
    with torch.no_grad():
        return {name: value.numpy() for name, value in build()[0](torch.tensor(image)).items()}
