"""Playing a batch of episodes to their ends on a GPU."""

import time
from collections.abc import Callable
from typing import Any

from swarmsim.engine import Array, Schedule
from swarmsim.state import State

# The host waits for the GPU once in so many steps, to see whether any episode goes on.
_STRETCH = 32


def player(
    state: State, decide: Schedule, step: Schedule, running: Array
) -> Callable[[], list[float]]:
    """A function that plays while any world is `running`, and returns each decision's seconds.

    It leaves the worlds marked that diverged before their episodes ended.
    """
    backend: Any = state.backend
    step.compile()
    alive, diverged = backend.tensor(running), backend.tensor(state.diverged)
    spoilt = alive.new_zeros(alive.shape)

    def advance() -> None:
        before = alive.clone()
        step.run()
        spoilt.logical_or_(diverged & before)

    choose, move = backend.gpu.replayed(decide.run), backend.gpu.replayed(advance)

    def play() -> list[float]:
        seconds: list[float] = []
        with backend.resident():
            spoilt.fill_(False)
            while alive.any() and not spoilt.any():
                for n in range(_STRETCH):
                    if n == _STRETCH - 1:  # the last stands for the stretch
                        backend.gpu.wait()
                        began = time.perf_counter()
                        choose()
                        backend.gpu.wait()
                        seconds += [time.perf_counter() - began] * _STRETCH
                    else:
                        choose()
                    move()
            diverged.copy_(spoilt)
        return seconds

    return play
