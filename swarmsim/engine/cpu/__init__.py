"""The back end that compiles kernels with numba, and runs them in vector lanes and on threads."""

from swarmsim.engine.cpu.programs import Cpu

__all__ = ["Cpu"]
