"""The built-in force laws. d is the distance between two agents; a positive force repels."""

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.interactions.base import PairInteraction


class HarmonicRepulsion(PairInteraction):
    """β (λ − d) for d < λ, with `strength` β (per time) and `range` λ (length)."""

    strength: NonNegative = 3
    range: Positive = 2.5

    @staticmethod
    def magnitude(d: float, strength: float, range: float) -> float:
        return strength * (range - d)


class ConstantRepulsion(PairInteraction):
    """`strength` (speed) for d < `range`, however close."""

    strength: NonNegative = 1
    range: Positive

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return strength


class PowerLawRepulsion(PairInteraction):
    """k (d^−p − λ^−p) for d < λ, with `strength` k, `power` p, `range` λ; at most `max_force`."""

    strength: NonNegative = 1
    power: Positive = 2
    max_force: Positive = 100

    @staticmethod
    def magnitude(d: float, strength: float, power: float, range: float, max_force: float) -> float:
        return min(strength * (d**-power - range**-power), max_force)


class PowerLawInteraction(PairInteraction):
    """g(d) − g(`range`), where g(d) = a d^−p − b d^−q; within ±`max_force`.

    a and p are `repulsion` and `repulsion_power`, b and q `attraction` and `attraction_power`.
    """

    repulsion: NonNegative = 1
    repulsion_power: Positive = 4
    attraction: NonNegative = 1
    attraction_power: Positive = 2
    max_force: Positive = 100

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

    epsilon: NonNegative = 1
    sigma: Positive = 1
    max_force: Positive = 100

    @staticmethod
    def magnitude(d: float, epsilon: float, sigma: float, max_force: float) -> float:
        sixth = (sigma / d) ** 6
        return max(min(24 * epsilon * sixth * (2 * sixth - 1) / d, max_force), -max_force)


class Cohesion(PairInteraction):
    """−k d for d < `range`: a spring of `strength` k (per time) to each neighbour."""

    strength: NonNegative = 1

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return -strength * d


class VelocityAlignment(PairInteraction):
    """k (v_source − v_target) for d < `range`, with `strength` k (per time)."""

    aligning = True

    strength: NonNegative = 1

    @staticmethod
    def magnitude(d: float, strength: float) -> float:
        return strength
