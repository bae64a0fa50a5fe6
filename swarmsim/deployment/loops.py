"""Loading an exported file's arrays, and running its kernels. That file holds this module."""

import hashlib
import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def load_arrays(path: Path, digest: str) -> dict[str, np.ndarray]:
    """Kernels would misread the arrays of any other export."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise ValueError(f"{path} is damaged or of another export; copy the whole folder again")
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return dict(archive)


def view_of(
    array: np.ndarray, first: int, shape: tuple[int, ...], steps: tuple[int, ...]
) -> np.ndarray:
    """Part of an array, from its `first` entry on, with so many `steps` along each axis."""
    strides = [step * array.itemsize for step in steps]
    return np.ndarray(shape, array.dtype, array, first * array.itemsize, strides)


def call(
    kernel: Callable[..., None],
    *items: range,
    where: np.ndarray | None = None,
    arguments: dict[str, Any],
) -> Callable[[], None]:
    """A loop of a kernel over its items, in the one world that there is."""
    turns = [(*arguments.values(), *indices, 0) for indices in itertools.product(*items)]

    def loop() -> None:
        if where is None or where[0]:
            for turn in turns:
                kernel(*turn)

    return loop


def in_order(*loops: Callable[[], None]) -> Callable[[], None]:
    def run() -> None:
        with np.errstate(all="ignore"):  # as in compiled code, 1 / 0 is infinite
            for loop in loops:
                loop()

    return run
