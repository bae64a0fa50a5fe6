"""The back end that runs the same kernels on an NVIDIA GPU. It loads torch and numba-cuda."""
