"""Has TensorRT-RTX parse and build each ONNX file that it is given, and prints a line for each. It needs no GPU."""

import sys
from pathlib import Path

import tensorrt_rtx_bindings as trt

LOGGER = trt.Logger(trt.Logger.ERROR)


def verdict(file):
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(file.read_bytes()):
        return parser.get_error(0).desc()
    return "built" if builder.build_serialized_network(network, builder.create_builder_config()) else "not built"


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        print(f"{file.stem}: {verdict(file)}", flush=True)
