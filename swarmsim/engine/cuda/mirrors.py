"""The GPU's copies of the host's arrays. Views of one allocation share one copy."""

import numpy as np
import torch

from swarmsim.engine.fields import Array
from swarmsim.errors import ConfigError


def owner_of(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class Mirror:
    """The bytes of an array that owns its memory, on the host and on a `device`."""

    def __init__(self, owner: Array, device: torch.device) -> None:
        self.owner, self._bytes = owner, owner.ravel("K").view(np.uint8)
        try:
            self.memory = torch.empty(owner.nbytes, dtype=torch.uint8, device=device)
        except torch.OutOfMemoryError:
            raise ConfigError(
                "this batch does not fit in the GPU's memory; use fewer worlds"
            ) from None
        self.upload()

    def upload(self) -> None:
        writable = self._bytes if self.owner.flags.writeable else self._bytes.copy()
        self.memory.copy_(torch.from_numpy(writable))

    def download(self) -> None:
        if self.owner.flags.writeable:
            torch.from_numpy(self._bytes).copy_(self.memory)

    def offset(self, view: Array) -> int:
        return view.ctypes.data - self.owner.ctypes.data if view.size else 0

    def tensor(self, view: Array) -> torch.Tensor:
        """torch can do little with unsigned words, so they come as signed ones."""
        unsigned = view.dtype.kind == "u" and view.itemsize > 1
        kind = torch.from_numpy(np.empty(0, f"i{view.itemsize}" if unsigned else view.dtype)).dtype
        span = sum((n - 1) * step for n, step in zip(view.shape, view.strides, strict=True))
        words = self.memory[self.offset(view) :][: span + view.itemsize].view(kind)
        return words.as_strided(view.shape, [step // view.itemsize for step in view.strides])
