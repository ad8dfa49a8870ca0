"""A classifier and a segmenter as a user would bring them. They tell red, green and blue apart, by set weights."""

import numpy as np
import torch
from PIL import Image
from torch import nn

COLOURS = {"blue": (40, 60, 200), "green": (50, 190, 60), "red": (210, 50, 40)}
SCALING = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
OPTIONS = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
SIDE = 32


def body():
    torch.manual_seed(0)
    first, second, last = nn.Conv2d(3, 16, 3, padding=1), nn.Conv2d(16, 16, 3, padding=1), nn.Conv2d(16, 3, 1)
    with torch.no_grad():
        for layer, order in ((first, [2, 1, 0]), (second, [0, 1, 2]), (last, [0, 1, 2])):
            layer.weight *= 0.1
            layer.weight[[0, 1, 2], order, layer.padding[0], layer.padding[0]] += 1.5
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)


def classifier():
    return nn.Sequential(body(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), (torch.zeros(1, 3, SIDE, SIDE),)


class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = body()

    def forward(self, x):
        return {"out": (out := self.body(x)), "aux": out.mean(1)}


def is_named_rightly(result, reference, path):
    return result.label == path.parent.name


def photo(colour, seed=0, size=(60, 40)):
    noise = np.random.default_rng(seed).normal(0, 12, (*size[::-1], 3))
    return (noise + COLOURS[colour]).clip(0, 255).astype(np.uint8)


def scene(seed, size=(96, 64)):
    """Three upright bands, and each pixel's class."""
    random = np.random.default_rng(seed)
    edges = random.integers(-6, 6, 2) + np.array([1, 2]) * size[0] // 3
    mask = np.broadcast_to(random.permutation(3)[np.digitize(np.arange(size[0]), edges)], size[::-1]).astype(np.uint8)
    return np.choose(mask[..., None], [photo(colour, seed, size) for colour in COLOURS]), mask


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_photos(folder, count=8):
    for colour in COLOURS:
        for index in range(count):
            save(folder / ("valid" if index % 4 == 0 else "train") / colour / f"{index}.jpg", photo(colour, index))
    return folder
