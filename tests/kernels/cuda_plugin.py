"""The plugin as TensorRT sees it, through a build of plugin_driver.cpp."""

import ctypes
from ctypes import POINTER, c_char_p, c_float, c_int32, c_int64, c_void_p
from typing import NamedTuple

# Values of TensorRT's enumerations: DataType, TensorFormat, PluginFieldType and TensorRTPhase.
FLOAT, HALF, INT8 = 0, 1, 2
LINEAR, CHW2, HWC8, HWC = 0, 1, 2, 8
FLOAT32_FIELD, INT32_FIELD = 1, 5
BUILD, RUNTIME = 0, 1


class Refused(Exception):
    """The plugin reported a failure. Its reason is on standard error."""


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    type: int = HALF
    format: int = LINEAR


class TensorDesc(ctypes.Structure):
    _fields_ = (("rank", c_int32), ("dims", c_int64 * 8), ("type", c_int32), ("format", c_int32), ("scale", c_float))


class Field(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("data", POINTER(c_int32)), ("type", c_int32), ("length", c_int32))


class Fields(ctypes.Structure):
    _fields_ = (("count", c_int32), ("fields", POINTER(Field)))

    @classmethod
    def of(cls, values, field_type):
        fields = [Field(name.encode(), (c_int32 * len(v))(*v), field_type, len(v)) for name, v in values.items()]
        return cls(len(fields), (Field * len(fields))(*fields))

    def copy_out(self):
        fields = self.fields[: self.count]
        assert all(field.type == INT32_FIELD for field in fields)
        return {field.name.decode(): tuple(field.data[: field.length]) for field in fields}


def attributes_of(case):
    groups = {"group": (case.groups,), "offset_group": (case.offset_groups,)}
    return {"strides": case.strides, "pads": case.pads, "dilations": case.dilations, **groups}


def describe(tensors):
    """The `tensors` and `inputs` arguments of the driver."""
    descs = [TensorDesc(len(tensor.shape), tensor.shape, tensor.type, tensor.format) for tensor in tensors]
    return (TensorDesc * len(descs))(*descs), len(descs) - 1


def succeed(status):
    if status:
        raise Refused


class Creator:
    def __init__(self, driver, library, runtime=None):
        """Loads the plugin library, into NVIDIA's runtime if one is given."""
        self.driver = ctypes.CDLL(str(driver))
        for name in ("load_directly", "load_into_runtime", "create", "clone_plugin", "attach"):
            getattr(self.driver, name).restype = c_void_p
        self.driver.field_names.restype = self.driver.serialise.restype = POINTER(Fields)
        if runtime:
            self.handle = c_void_p(self.driver.load_into_runtime(bytes(library), runtime.encode()))
        else:
            self.handle = c_void_p(self.driver.load_directly(bytes(library)))
        assert self.handle, "the plugin did not load"

    def defaults(self):
        return self.driver.field_names(self.handle).contents.copy_out()

    def create(self, fields, phase=BUILD, field_type=INT32_FIELD):
        return Plugin(self.driver, self.driver.create(self.handle, ctypes.byref(Fields.of(fields, field_type)), phase))


class Plugin:
    """In every method, `tensors` is the inputs followed by the output."""

    def __init__(self, driver, handle):
        self.driver, self.handle = driver, c_void_p(handle)
        succeed(not handle)

    def __del__(self):
        self.driver.destroy(self.handle)

    def identity(self):
        names = (c_char_p * 3)()
        self.driver.identify(self.handle, names)
        return [name.decode() for name in names]

    def clone(self):
        return Plugin(self.driver, self.driver.clone_plugin(self.handle))

    def attach(self):
        return Plugin(self.driver, self.driver.attach(self.handle))

    def infer_output(self, inputs):
        descs, count = describe([*inputs, Tensor((), INT8)])
        succeed(self.driver.infer_output(self.handle, descs, count))
        return Tensor(tuple(descs[count].dims[: descs[count].rank]), descs[count].type)

    def supports(self, tensors):
        return bool(self.driver.supports(self.handle, *describe(tensors)))

    def configure(self, tensors):
        succeed(self.driver.configure(self.handle, *describe(tensors)))

    def tactics(self):
        tactics = (c_int32 * self.driver.tactic_count(self.handle))()
        succeed(self.driver.list_tactics(self.handle, tactics, len(tactics)))
        return list(tactics)

    def serialise(self):
        return self.driver.serialise(self.handle).contents.copy_out()

    def change_shape(self, tensors):
        succeed(self.driver.change_shape(self.handle, *describe(tensors)))

    def enqueue(self, tensors, addresses, tactic=0):
        succeed(self.driver.enqueue(self.handle, *describe(tensors), (c_void_p * len(addresses))(*addresses), tactic))
