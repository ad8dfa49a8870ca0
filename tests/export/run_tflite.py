"""Runs each NAME.tflite in a folder on NAME.npz under tflite-runtime, and saves its outputs or its error."""

import sys
from pathlib import Path

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType

KERNELS = {"xnnpack": OpResolverType.AUTO, "plain": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}

for file in sorted(Path(sys.argv[1]).glob("*.tflite")):
    for kernels, resolver in KERNELS.items():
        print(file.name, kernels, flush=True)  # the last line names the file, if the engine aborts
        try:
            run = Interpreter(str(file), experimental_op_resolver_type=resolver).get_signature_runner("serving_default")
            np.savez(file.with_suffix(f".{kernels}.npz"), **run(**np.load(file.with_suffix(".npz"))))
        except (RuntimeError, ValueError) as error:
            file.with_suffix(f".{kernels}.txt").write_text(str(error))
