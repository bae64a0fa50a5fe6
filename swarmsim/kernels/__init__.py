"""The numba kernels. They know arrays, not classes.

Arrays hold the world on their last axis, as in `x[coordinate, agent, world]`, and the innermost
loop runs over worlds, so that even five agents fill the processor's vector lanes. A kernel's last
two arguments, `lo` and `hi`, are the range that one thread works on.

No kernel uses `fastmath`: it would let a result depend on a world's slot in the batch.
"""
