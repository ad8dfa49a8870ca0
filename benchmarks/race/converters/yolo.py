"""Writes YOLO11n as ONNX, in Ultralytics' own environment. Its weights are random, so it serves for timing alone."""

from importlib import import_module
from pathlib import Path

import numpy as np
import torch

from . import Feed, serve


def convert(folder: Path, feeds: list[Feed], setting: str, output: Path) -> None:
    pictures = torch.from_numpy(np.concatenate([feed["image"] for feed in feeds[:4]]))
    torch.manual_seed(0)
    model = import_module("ultralytics.nn.tasks").DetectionModel("yolo11n.yaml", nc=2, verbose=False)
    for layer in model.modules():  # real statistics, or the values would dwindle to slow denormals
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        model.train()(pictures)
    head = model.eval().fuse(verbose=False).model[-1]
    head.export, head.format = True, "onnx"
    torch.onnx.export(model, (pictures[:1],), output, input_names=["image"], opset_version=18, dynamo=False)


if __name__ == "__main__":
    serve(convert)
