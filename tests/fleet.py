"""Drawn ships in the HOSS layout, and seeded weights in the authors' format. Stand-ins for tests only."""

import numpy as np
import torch
from alight.models.ships.network import TransOSS
from PIL import Image


def write_weights(path, seed=0):
    torch.manual_seed(seed)
    state = {f"base.{name}": tensor for name, tensor in TransOSS(192).state_dict().items()}
    unused = {
        "base.fc.weight": torch.ones(3, 192),
        "classifier.weight": torch.ones(3, 192),
        "logit_scale": torch.ones(()),
    }
    torch.save(state | unused, path)
    return path


def chip(ship, modality, view=0):
    """Each ship has its own size and stripes, and each view its own noise."""
    own, noise = np.random.default_rng(ship + 1), np.random.default_rng([ship + 1, view])
    length, beam = own.integers((120, 30), (300, 60))
    stripes = np.repeat(own.random(10), 30)[:length, None] * np.ones(beam)
    if modality == "SAR":
        return (stripes * noise.uniform(5, 7, stripes.shape)).astype(np.float32)
    return (stripes[..., None] * own.uniform(100, 200, 3) + noise.uniform(0, 40, (length, beam, 3))).astype(np.uint8)


def write_chip(folder, ship, modality, view=0):
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(chip(ship, modality, view)).save(path := folder / f"{ship:04}_s01c{view}_{modality}.tif")
    return path


def write_data(folder):
    for modality in ("RGB", "SAR"):
        for ship in range(1, 9):
            write_chip(folder / "bounding_box_train", ship, modality)
        for ship in range(9, 12):
            write_chip(folder / "query", ship, modality, 1)
            write_chip(folder / "bounding_box_test", ship, modality, 2)
    return folder
