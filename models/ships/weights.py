"""Where the weights come from: the authors' checkpoint, one of `alight train`, or an ImageNet ViT to begin with."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library loads

import huggingface_hub
import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.errors import AlightError
from ..checkpoints import load_strictly, read_checkpoint, without_wrappers
from .network import GRID, WIDTHS, TransOSS

PUBLISHED = ("Alioth2000/TransOSS", "HOSS_TransOSS.pth")
IMAGENET = {
    "tiny": "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    "small": "timm/vit_small_patch16_224.augreg_in21k_ft_in1k",
    "base": "google/vit-base-patch16-224",
}
FOR_TRAINING = ("base.fc.", "bottleneck.", "classifier.", "logit_scale")
# From the names of the transformers library to those of timm, which TransOSS shares.
RENAMED = {
    r"^vit\.(encoder\.|embeddings\.)?": "",
    r"^layer\.": "blocks.",
    r"^layernorm\.": "norm.",
    "position_embeddings": "pos_embed",
    r"patch_embeddings\.projection": "patch_embed.proj",
    "layernorm_before": "norm1",
    "layernorm_after": "norm2",
    r"attention\.output\.dense": "attn.proj",
    r"attention\.attention": "attn",
    r"intermediate\.dense": "mlp.fc1",
    r"output\.dense": "mlp.fc2",
}


def fetched(repository: str, name: str) -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # the client passes on whatever its transport raises
        raise AlightError(
            f"Cannot fetch {name} ({type(error).__name__}). Get it from https://huggingface.co/{repository} "
            "and pass it with --weights."
        ) from error


def is_fetched(repository: str, name: str) -> bool:
    return isinstance(huggingface_hub.try_to_load_from_cache(repository, name), str)


def read_network(path: Path, or_imagenet: bool = False) -> TransOSS:
    """As wide as the file says."""
    state = without_wrappers(read_checkpoint(path))
    widths = [tensor.shape[-1] for name, tensor in state.items() if name.endswith("cls_token")]
    if not widths or widths[0] not in WIDTHS.values():
        raise AlightError(f"{path} holds no ViT that is {', '.join(map(str, WIDTHS.values()))} wide.")
    network = TransOSS(widths[0])
    if any(name.endswith("mie_embed") for name in state):
        state = {name.removeprefix("base."): t for name, t in state.items() if not name.startswith(FOR_TRAINING)}
    elif or_imagenet:
        state = _from_imagenet(state, network.state_dict())
    else:
        raise AlightError(f"{path} is a plain ViT, which knows no ships. Give it to `alight train ships` first.")
    load_strictly(network, state, path)
    return network


def _from_imagenet(stored: Mapping[str, Tensor], fresh: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The SAR tokeniser starts as a copy of the optical one, and the positions are stretched to a ship's shape."""
    state = {}
    for name, tensor in stored.items():
        for pattern, replacement in RENAMED.items():
            name = re.sub(pattern, replacement, name)
        if not name.startswith(("head.", "classifier.", "pooler.")):
            state[name] = tensor.float()
    for name in [name for name in state if ".query." in name]:
        parts = (state.pop(name.replace("query", part)) for part in ("query", "key", "value"))
        state[name.replace("query", "qkv")] = torch.cat(list(parts))
    state |= {name.replace("embed", "embed_SAR"): t for name, t in state.items() if name.startswith("patch_embed")}
    if "pos_embed" in state:
        first, places = state["pos_embed"][:, :1], state["pos_embed"][:, 1:]
        square = places.mT.unflatten(2, (round(places.shape[1] ** 0.5), -1))
        state["pos_embed"] = torch.cat([first, F.interpolate(square, GRID, mode="bilinear").flatten(2).mT], 1)
    return state | {name: tensor for name, tensor in fresh.items() if name.startswith(("mie_embed", "wh_embed"))}
