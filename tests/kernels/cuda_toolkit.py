"""Finds the CUDA toolkit's programs, and builds with the real compiler."""

import shutil
import subprocess


def find(program):
    """The program's path, or None. JetPack leaves the toolkit off the PATH."""
    return shutil.which(program) or shutil.which(program, path="/usr/local/cuda/bin")


def build(sources, sm, library, flags=()):
    """Builds a shared library for one GPU architecture, and returns what the compiler said."""
    options = ["-std=c++17", "-O3", "-lineinfo", f"-arch=sm_{sm}", "-shared", "-Xcompiler=-fPIC", *flags]
    done = subprocess.run([find("nvcc") or "nvcc", *options, *sources, "-o", library], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"nvcc failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr
