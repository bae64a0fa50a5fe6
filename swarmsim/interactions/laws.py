"""The built-in force laws. d is the distance between two agents; a positive force repels."""

import math

from swarmsim.engine import Vec, dot
from swarmsim.interactions.base import PairInteraction
from swarmsim.populations.parameters import Parameter, PositiveParameter


class HarmonicRepulsion(PairInteraction):
    """β (λ − d) for d < λ, with `strength` β (per time) and `range` λ (length)."""

    strength: Parameter = 3
    range: PositiveParameter = 2.5

    @staticmethod
    def magnitude(d: float, strength: float, range: float) -> float:
        return strength * (range - d)


class ConstantRepulsion(PairInteraction):
    """`strength` (speed) for d < `range`, however close."""

    strength: Parameter = 1
    range: PositiveParameter

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return strength


class PowerLawRepulsion(PairInteraction):
    """k (d^−p − λ^−p) for d < λ, with `strength` k, `power` p, `range` λ; at most `max_force`."""

    strength: Parameter = 1
    power: PositiveParameter = 2
    max_force: PositiveParameter = 100

    @staticmethod
    def magnitude(d: float, strength: float, power: float, range: float, max_force: float) -> float:
        return min(strength * (d**-power - range**-power), max_force)


class InverseSquareRepulsion(PairInteraction):
    """k / d² for d < `range`, with `strength` k (length³ per time), and no cap."""

    strength: Parameter = 1

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return strength / (d * d)


class ExponentialRepulsion(PairInteraction):
    """k exp(−d/ℓ) for d < `range`, with `strength` k and `length` ℓ."""

    strength: Parameter = 1
    length: PositiveParameter

    @staticmethod
    def magnitude(d: float, strength: float, length: float) -> float:
        return strength * math.exp(-d / length)


class PowerLawInteraction(PairInteraction):
    """g(d) − g(`range`), where g(d) = a d^−p − b d^−q; within ±`max_force`.

    a and p are `repulsion` and `repulsion_power`, b and q `attraction` and `attraction_power`.
    """

    repulsion: Parameter = 1
    repulsion_power: PositiveParameter = 4
    attraction: Parameter = 1
    attraction_power: PositiveParameter = 2
    max_force: PositiveParameter = 100

    @staticmethod
    def magnitude(
        d: float,
        repulsion: float,
        repulsion_power: float,
        attraction: float,
        attraction_power: float,
        range: float,
        max_force: float,
    ) -> float:
        push = repulsion * (d**-repulsion_power - range**-repulsion_power)
        pull = attraction * (d**-attraction_power - range**-attraction_power)
        return max(min(push - pull, max_force), -max_force)


class LennardJones(PairInteraction):
    """24 ε (2 (σ/d)¹² − (σ/d)⁶) / d for d < `range`; within ±`max_force`.

    `epsilon` ε is the depth of the well and `sigma` σ the size of an agent.
    """

    epsilon: Parameter = 1
    sigma: PositiveParameter = 1
    max_force: PositiveParameter = 100

    @staticmethod
    def magnitude(d: float, epsilon: float, sigma: float, max_force: float) -> float:
        sixth = (sigma / d) ** 6
        return max(min(24 * epsilon * sixth * (2 * sixth - 1) / d, max_force), -max_force)


class Cohesion(PairInteraction):
    """−k d for d < `range`: a spring of `strength` k (per time) to each neighbour."""

    strength: Parameter = 1

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return -strength * d


class VelocityAlignment(PairInteraction):
    """k (v_source − v_target) for d < `range`, with `strength` k (per time)."""

    strength: Parameter = 1

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return strength

    @staticmethod
    def vector(away: Vec, own: Vec, other: Vec) -> Vec:
        return other - own


class Looming(ExponentialRepulsion):
    """k exp(−d/ℓ) times the speed at which the source comes towards the target, if it does."""

    @staticmethod
    def vector(away: Vec, own: Vec, other: Vec) -> Vec:
        return away * max(dot(away, other), 0.0)
