"""Other networks for the same job, in ONNX Runtime: YOLO11n, and focus's in the article's form. They are only timed."""

import functools
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from ..harness import alight
from .converters import FEEDS, ONNX, read_feeds
from .routes import ROUTES, converted
from .subjects import CACHE, SUBJECTS, Subject

Timed = Callable[[Sequence[Any]], tuple[float, None]]


class Published(torch.nn.Module):
    """With the shipped weights: both branches joined, then 256 wide, then 2."""

    def __init__(self) -> None:
        super().__init__()
        self.network: Any = SUBJECTS["focus"].spec.networks["sharpness"].module

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        network, feature = self.network, self.network.feature
        joined = torch.cat([network.branch(first), network.branch(second)], 1)
        weight = torch.cat([feature.weight[:256], feature.weight[256:]], 1)
        hidden = F.conv2d(joined, weight, feature.bias[:256] + feature.bias[256:])
        return F.conv2d(hidden, network.output.weight[..., None, None], network.output.bias).softmax(1)


def of(subject: Subject) -> dict[str, Callable[[int], Timed]]:
    opener = functools.partial(functools.partial, _opened, subject)
    if subject.model == "fire":
        return {f"YOLO11n, {ROUTES[index].name}": opener(_write_yolo, index) for index in (0, 1)}
    return (
        {f"The article's network, {ROUTES[1].name}": opener(_write_published, 1)}
        if subject.spec.task == "focus"
        else {}
    )


def _opened(subject: Subject, write: Callable[[Subject, Path], None], route: int, threads: int) -> Timed:
    if not (folder := CACHE / write.__name__.removeprefix("_write_")).exists():
        with alight("runtime.files").staged(folder) as draft:
            draft.mkdir()
            write(subject, draft)
    network, feed = ROUTES[route].open(folder, ROUTES[route].settings[0], threads), read_feeds(folder)[0]

    def run(_: Sequence[Any]) -> tuple[float, None]:
        began = time.perf_counter()
        network(feed)
        return (time.perf_counter() - began) * 1e3, None

    return run


def _write_yolo(subject: Subject, folder: Path) -> None:
    pixels = np.load(subject.for_peers("detector") / FEEDS)["image"][:16]
    np.savez(folder / FEEDS, image=np.ascontiguousarray(pixels.transpose(0, 1, 4, 2, 3) / np.float32(255)))
    shutil.copy(converted("yolo", folder, "float", ONNX), folder / ONNX)


def _write_published(subject: Subject, folder: Path) -> None:
    first, second = (
        cv2.cvtColor(shot, cv2.COLOR_RGB2GRAY)[None, None] / np.float32(255) for shot in subject.samples()[0][0]
    )
    np.savez(folder / FEEDS, first=[first], second=[second])
    example, names = (torch.tensor(first), torch.tensor(second)), ["first", "second"]
    torch.onnx.export(Published().eval(), example, folder / ONNX, input_names=names, external_data=False, verbose=False)
