"""Checks and times the CUDA deformable convolution on a GPU. It needs nvcc, PyTorch and NumPy, but not Alight."""
