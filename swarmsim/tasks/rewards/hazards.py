"""Terms of shaping that warn of a failure before it comes, since failures themselves are rare."""

from typing import Any

from swarmsim.config.fields import Number, Positive
from swarmsim.config.units import follows
from swarmsim.engine import Array, Row, Space, between, norm, over
from swarmsim.environments.zones import Zones, nearest_zone, zones_of
from swarmsim.geometry.terrain import Terrain, distance_to, wall_gap
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound
from swarmsim.tasks.rewards.base import HerderTerm


def _nearness(gap: float, margin: float) -> float:
    """From 1 at contact to 0 at the `margin`. An absent agent's gap, which is NaN, gives 0."""
    return (1 - max(gap, 0.0) / margin) ** 2 if gap < margin else 0.0


def _least_gap(group: Group, zones: Zones | None, most: float, w: int) -> float:
    """From any of the group to a zone that is for it, up to `most`."""
    if zones is not None:
        for i in range(group.count):
            most = nearest_zone(zones, group.kind[i, w], group.position[i, w], most, w)[0]
    return most


class BrinkCost(HerderTerm):
    """A cost for each herder while any agent is near a zone that would fail the episode.

    With g the least gap, it is weight (1 − g / margin)².

    Args:
        weight: The cost of a step at the zone's edge.
        margin: The gap at which it has fallen to nothing.
    """

    weight: Number = 0.1
    margin: Positive = follows(2.5, length=1)

    @over("worlds", by_world=True)
    def charge_for_brink(
        self,
        herders: Group,
        targets: Group,
        herders_zones: Zones | None,
        targets_zones: Zones | None,
        reward: Row,
        w: int,
    ) -> None:
        gap = _least_gap(herders, herders_zones, self.margin, w)
        gap = _least_gap(targets, targets_zones, gap, w)
        for h in range(herders.count):
            reward[h, w] -= self.weight * _nearness(gap, self.margin)

    def applies_to(self, scenario: Scenario) -> bool:
        return any(goal.fails for goal in scenario.goals)

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        scenario = truth.scenario
        failing = [goal for goal in scenario.goals if goal.fails]
        for name, kinds in ("herders_zones", scenario.herders), ("targets_zones", scenario.targets):
            more[name] = zones_of(failing, kinds, truth.goal.coordinates, truth.space)
        return super().kernels(truth, reward, role, **more)


def _to_bodies(
    herders: Group, others: Group | None, space: Space, most: float, h: int, w: int
) -> float:
    """The gap from a herder's body to the nearest of the others', up to `most`."""
    if others is not None:
        for j in range(others.count):
            distance = norm(between(herders.position[h, w], others.position[j, w], space))
            gap = distance - herders.body_radius[h, w] - others.body_radius[j, w]
            most = gap if distance > 0 and others.body_radius[j, w] > 0 and gap < most else most
    return most


class NearMissCost(HerderTerm):
    """A cost for a herder whose body is near another, or near an obstacle, a fence or a wall.

    With g the least gap and r its `body_radius`, it is weight (1 − g / (margin r))².

    Args:
        weight: The cost of a step in contact.
        margin: The gap at which it has fallen to nothing, in the herder's radii.
    """

    weight: Number = 0.1
    margin: Positive = 1.5

    @over("herders", by_world=True)
    def charge_for_near_miss(
        self,
        herders: Group,
        bodies: Group | None,
        terrain: Terrain,
        space: Space,
        reward: Row,
        h: int,
        w: int,
    ) -> None:
        here, radius = herders.position[h, w], herders.body_radius[h, w]
        margin = self.margin * radius
        ground = min(distance_to(terrain, here, margin + radius, w), wall_gap(terrain.walls, here))
        gap = _to_bodies(herders, herders, space, ground - radius, h, w)
        gap = _to_bodies(herders, bodies, space, gap, h, w)
        reward[h, w] -= self.weight * _nearness(gap, margin) if radius > 0 else 0.0

    def applies_to(self, scenario: Scenario) -> bool:
        return bool(scenario.widest_body)

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        scope = {"bodies": truth.bodies, "terrain": truth.state.terrain}
        return super().kernels(truth, reward, role, **scope | more)
