"""Prints each name or argument list of the stand-in TensorRT that NVIDIA's bindings, in this environment, lack.

python tensorrt_names.py MODULE
"""

import enum
import importlib
import inspect
import re
import runpy
import sys
from pathlib import Path

real = importlib.import_module(sys.argv[1])
standin = runpy.run_path(str(Path(__file__).parents[1] / "standins/python/tensorrt.py"), run_name="standin")


def takes(function, names):
    """pybind11 writes each overload's signature into the docstring."""
    for signature in re.findall(r"^(?:\d+\. )?\w+\((.*)\) -> ", function.__doc__, re.MULTILINE):
        parts = re.findall(r"(?:^|, )(\w+): ((?:(?!, \w+: ).)*)", signature)
        if [name for name, _ in parts[: len(names)]] == names and all(" = " in kind for _, kind in parts[len(names) :]):
            return True
    return False


for name, ours in standin.items():
    if getattr(ours, "__module__", None) != "standin" or name.startswith("_"):
        continue
    if not hasattr(real, name):
        print(name)
        continue
    members = ours.__members__ if isinstance(ours, enum.EnumMeta) else vars(ours) if inspect.isclass(ours) else {}
    for member, value in members.items():
        if not member.startswith("_") or (member == "__init__" and name in ("Builder", "OnnxParser", "Runtime")):
            theirs = getattr(getattr(real, name), member, None)
            if theirs is None or (
                inspect.isfunction(value) and not takes(theirs, list(inspect.signature(value).parameters))
            ):
                print(f"{name}.{member}")
