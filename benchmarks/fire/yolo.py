"""Writes YOLO11n as ONNX, in Ultralytics' own environment: `python -m NAME CROPS OUTPUT`.

Its weights are random, so the file serves for timing alone.
"""

import sys
from importlib import import_module

import numpy as np
import torch

from ..quantisers.converters import as_floats


def main(crops: str, output: str) -> None:
    pictures = torch.from_numpy(np.concatenate([as_floats(crop) for crop in np.load(crops)[:4]]))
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
    main(*sys.argv[1:])
