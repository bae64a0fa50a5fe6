"""A force law, a population and a reward of your own. extensions.yaml uses all three."""

import math
from pathlib import Path

import numpy as np

import swarmsim


class ExponentialRepulsion(swarmsim.PairInteraction):
    """k exp(−d/ℓ) for d < `range`, with `strength` k (speed) and `decay` ℓ (length)."""

    strength: swarmsim.NonNegative = 10
    decay: swarmsim.Positive = 1

    @staticmethod
    def magnitude(d, strength, decay):
        return strength * math.exp(-d / decay)


class Homesick(swarmsim.Population):
    """dx = (f + k (home − x)) dt + σ dW: agents drawn to their `home` with `pull` k."""

    home: swarmsim.Point = (0, 0)
    pull: swarmsim.Parameter = 0.01

    def get_drift(self):
        return self.f + self.values("pull") * (self.home - self.x)


class Straggler(swarmsim.Reward):
    """Minus `weight` times the distance by which the farthest target is outside the goal."""

    weight: swarmsim.NonNegative = 0.01

    def compute(self, view):
        farthest = np.linalg.norm(view.targets[..., :2], axis=-1).max(axis=1)
        return -self.weight * np.maximum(farthest - view.goal_radius, 0)


if __name__ == "__main__":
    print(swarmsim.evaluate("lama", Path(__file__).with_suffix(".yaml")))
