"""Each world's seed, its count of ticks, and the key from which its noise is drawn."""

import os
from collections.abc import Callable

import numpy as np

from swarmsim.engine import Array, Call, bind, over, zeros
from swarmsim.engine.noise import step_key
from swarmsim.state.seeds import derived_seed, fresh_seed, stream

_NEXT = stream("next")


class Clock:
    """`add` makes an array of the state."""

    def __init__(self, add: Callable[..., Array]) -> None:
        self.seed = add("seed", dtype=np.uint64)
        self.tick = add("tick", dtype=np.int64)
        self.key = add("key", dtype=np.uint64)
        # Whether a world's seed goes back to one that was given.
        self.seeded = add("seeded", dtype=bool)
        # Tells apart worlds that were restored from the same one, so that their next seeds differ.
        self.branch = add("branch", dtype=np.int64)
        # Whether the coming episode's seed is already in place.
        self.given = zeros(len(self.seed), dtype=bool)
        # The tick at which each world's noise was seeded, from which its keys count.
        self.seeded_at = zeros(len(self.seed), dtype=np.int64)
        # It makes the episodes of copies and forks differ, if they never had a seed.
        # It is 0 in the original, which thus goes on as it would if given its first seed.
        self.salt, self._own_salt = zeros(1, dtype=np.int64), -os.getpid()
        self.reseed(np.uint64(fresh_seed()) + np.arange(len(self.seed), dtype=np.uint64))

    def __setstate__(self, content: dict[str, object]) -> None:
        vars(self).update(content, _own_salt=fresh_seed())

    def reseed(self, seeds: Array) -> None:
        """Change the noise of every world, and nothing else."""
        self.seed[:], self.seeded_at[:], self.key[:] = seeds, self.tick, step_key(seeds, 0)

    def choose_seeds(self, worlds: Array, seeds: Array | None) -> None:
        """For the next run of `starting`. With none, each is a hash of the world's last one."""
        self.salt[0] = self._own_salt + os.getpid()
        if seeds is not None:
            self.seed[worlds] = seeds
            self.given[worlds] = self.seeded[worlds] = True

    def starting(self) -> Call:
        return bind(_start, clock=self)

    def advancing(self) -> Call:
        return bind(_advance, clock=self)


@over("worlds")
def _start(clock: Clock, w: int) -> None:
    if not clock.given[w]:
        counter = clock.branch[w] + (0 if clock.seeded[w] else clock.salt[0])
        clock.seed[w] = derived_seed(clock.seed[w], _NEXT, counter)
    clock.given[w], clock.branch[w], clock.tick[w] = False, 0, 0
    clock.seeded_at[w] = 0
    clock.key[w] = step_key(clock.seed[w], 0)


@over("worlds")
def _advance(clock: Clock, w: int) -> None:
    clock.tick[w] += 1
    clock.key[w] = step_key(clock.seed[w], clock.tick[w] - clock.seeded_at[w])
