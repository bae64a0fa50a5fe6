"""What an undeclared counter in a NumPy reward costs, where episodes began at different times.

Each figure is the processor time of a step of 1,024 staggered worlds of Drive-v0 and the reset of
some, over that with the same reward and a declared counter. Both are the least of five rounds.
"""

import math
import time
import warnings

import numpy as np

import swarmsim
from benchmarks.common import markdown, publish

WORLDS, HORIZONS = 1024, (60, 600)


def distances(view):
    return np.linalg.norm(view.targets, axis=-1).mean(axis=1)


def multiple(n, view):
    return np.full(WORLDS, -0.01 * n)


def weighted(n, view):
    return -0.01 * n * distances(view)


# What it does: with an undeclared count, and with a declared one.
CASES = {
    "It returns a multiple of the count": (multiple, multiple),
    "It also measures the targets' distances": (weighted, weighted),
    "It branches, by `if self.steps > 30`": (
        lambda n, view: -distances(view) if n > 30 else np.zeros(WORLDS),
        lambda n, view: np.where(n > 30, -distances(view), 0),
    ),
    "It calls `math.log(self.steps)`, which needs a plain number": (
        lambda n, view: -math.log(n) * distances(view),
        lambda n, view: -np.log(n) * distances(view),
    ),
}


def seconds(rule, counter, horizon):
    class Counting(swarmsim.Reward):
        steps = counter

        def compute(self, view):
            self.steps += 1
            return rule(self.steps, view)

    envs = swarmsim.SwarmVectorEnv("Drive-v0", WORLDS, {"reward": Counting(), "task.hold": None})
    envs.reset(seed=0)
    still, rounds = np.zeros((WORLDS, 2)), []
    for step in range(horizon):
        envs.step(still)
        envs.reset(options={"reset_mask": np.arange(WORLDS) % horizon == step})
    for _ in range(5):
        began = time.process_time()
        for step in range(10):
            envs.step(still)
            envs.reset(options={"reset_mask": np.arange(WORLDS) % horizon == step})
        rounds.append(time.process_time() - began)
    return min(rounds)


def slowdown(undeclared, declared, horizon):
    return seconds(undeclared, 0, horizon) / seconds(declared, swarmsim.memory(kind=int), horizon)


def main():
    warnings.filterwarnings("ignore", ".*must run many times")
    rows = [
        [name, *(f"{slowdown(*rules, horizon):.1f}" for horizon in HORIZONS)]
        for name, rules in CASES.items()
    ]
    header = ["A reward with `self.steps += 1`", *(f"Slowdown, horizon {n}" for n in HORIZONS)]
    publish("docs/extending.md", "counters", markdown(header, rows))


if __name__ == "__main__":
    main()
