"""The samples that a built-in network's kernels work on. Their "worlds" are threads."""

from swarmsim.engine import Array, Record


class Minibatch(Record):
    """Sequences of one length, each after the other. Without memory, that length is 1."""

    size: Array  # how many sequences there are, and their length
    threads: int
    numbers: Array  # 0, 1, 2, …
    # `[sample, entry]`
    observations: Array
    features: Array
    gradients: Array  # the loss's, at the features


def samples_of(batch: Minibatch, thread: int) -> tuple[int, int]:
    """A thread's first sample, and the one after its last. It takes whole sequences."""
    sequences, length = batch.size
    first, end = sequences * thread // batch.threads, sequences * (thread + 1) // batch.threads
    return first * length, end * length
