"""Stands in for TensorRT. An engine is its ONNX graph, which ONNX Runtime runs on the stand-in driver's stream.

Its public names and arguments are checked against NVIDIA's own bindings. Graphs that hold the text in
STANDIN_WRONG give wrong answers, and those with that in STANDIN_CRASH end the process.
"""

import ctypes
import enum
import os

__version__ = os.environ.get("STANDIN_TENSORRT", "10.3.0")
_builds = []
_TYPES = {"float": ("FLOAT", "f4"), "uint8": ("UINT8", "u1"), "int64": ("INT64", "i8"), "bool": ("BOOL", "?")}

DataType = enum.Enum("DataType", "FLOAT HALF INT8 UINT8 INT32 INT64 BOOL")
TensorIOMode = enum.Enum("TensorIOMode", "INPUT OUTPUT")
BuilderFlag = enum.Enum("BuilderFlag", "TF32")
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", "STRONGLY_TYPED")


def _driver():
    driver = ctypes.CDLL("libcuda.so.1")
    driver.standin_resolve.restype = ctypes.c_void_p
    return driver


class Logger:
    ERROR = 1

    def __init__(self, min_severity):
        pass


class IBuilderConfig:
    _rounds = True

    def clear_flag(self, flag):
        self._rounds = False


class Builder:
    def __init__(self, logger):
        assert _driver().standin_in_context()

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return []

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        assert not config._rounds
        if os.environ.get("STANDIN_CRASH", "\0\0never").encode() in network[0]:
            os.abort()
        _builds.append(network[0])
        return memoryview(__version__.encode() + b"\0" + network[0])


class ParserError:
    def desc(self):
        return "Plugin not found"


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network.append(model)
        return b"AlightDeformConv2d" not in model

    def get_error(self, index):
        return ParserError()


class IPluginRegistry:
    def load_library(self, plugin_path):
        return ctypes.CDLL(plugin_path).getCreators


def get_plugin_registry():
    return IPluginRegistry()


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, serialized_engine):
        version, _, graph = serialized_engine.partition(b"\0")
        return ICudaEngine(graph) if version.decode() == __version__ else None


class ICudaEngine:
    num_io_tensors = property(lambda self: len(self._tensors))

    def __init__(self, graph):
        from alight.runtime.backends.onnxruntime import ort

        options = ort.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL, 3
        self._session = ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [item.name for item in self._session.get_inputs()]
        self._tensors = {item.name: item for item in self._session.get_outputs() + self._session.get_inputs()}
        self._wrong = os.environ.get("STANDIN_WRONG", "\0\0never").encode() in graph

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return DataType[_TYPES[self._tensors[name].type[7:-1]][0]]

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._arrays = engine, (arrays := {})

        def run():
            outputs = [name for name in arrays if name not in engine._inputs]
            found = engine._session.run(outputs, {name: arrays[name] for name in engine._inputs})
            for name, array in zip(outputs, found, strict=True):
                arrays[name][...] = -array if engine._wrong else array

        self._kernel = ctypes.CFUNCTYPE(None)(run)

    def set_tensor_address(self, name, memory):
        import numpy as np

        tensor, address = self._engine._tensors[name], _driver().standin_resolve(ctypes.c_uint64(memory))
        dtype = np.dtype(_TYPES[tensor.type[7:-1]][1])
        if address:
            held = (ctypes.c_byte * (int(np.prod(tensor.shape)) * dtype.itemsize)).from_address(address)
            self._arrays[name] = np.ndarray(tensor.shape, dtype, held)
        return bool(address)

    def execute_async_v3(self, stream_handle):
        bound = self._arrays.keys() == self._engine._tensors.keys()
        return bound and not _driver().standin_launch(ctypes.c_void_p(stream_handle), self._kernel)
