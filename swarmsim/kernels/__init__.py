"""The numba kernels. They know arrays, not classes.

Arrays hold the world on their last axis, as in `x[coordinate, agent, world]`, so that even five
agents fill the processor's vector lanes. A `Kernel` loops over the worlds from `lo` to `hi`. A
`GroupKernel`, for the hottest code, is written for one world `w` and runs for many at once.

No kernel uses `fastmath`: it would let a result depend on a world's slot in the batch.
"""
