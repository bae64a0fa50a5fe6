"""Keeping herders from pushing a target into a zone that it must avoid."""

from swarmsim.controllers.coasting import Coasting, in_velocities
from swarmsim.engine import Stage, Vec, between, bind, capped, cross, dot, norm, over, unit
from swarmsim.environments.zones import Zones, nearest_zone, zones_of
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps
from swarmsim.sensing.sensors import in_reach

# A target is in danger within so many of the task's lengths from a zone, which its route is not.
_DANGER = 1.2
# The cosine between a push and the way to the zone, above which the push is harmful.
_HARMFUL = 0.1


def sparing(senses: Measurements) -> list[Stage]:
    scenario = senses.scenario
    failing = [goal for goal in scenario.goals if goal.fails]
    zones = zones_of(failing, scenario.targets, senses.goal.coordinates, senses.space)
    if not zones:
        return []
    senses.controls.require_limit()
    scope: dict[str, object] = {"targets": senses.targets, "gaps": senses.gaps, "zones": zones}
    scope |= {"length": scenario.length, "time": scenario.reaction_time}
    sparing = in_velocities(senses, lambda herders: [bind(_spare, herders=herders, **scope)])
    return [*senses.gaps.stages, *sparing]


@over("targets", by_world=True)
def _spare(
    herders: Coasting,
    targets: Group,
    gaps: Gaps,
    zones: Zones,
    length: float,
    time: float,
    i: int,
    w: int,
) -> None:
    """A herder on the far side of such a target keeps its distance, and goes round to the near."""
    gap, danger = nearest_zone(
        zones, targets.kind[i, w], targets.position[i, w], _DANGER * length, w
    )
    if not (gap < _DANGER * length and in_reach(gaps.distance[i, w], herders.reach)):
        return
    for h in range(herders.count):
        offset = between(herders.position[h, w], targets.position[i, w], zones.space)
        push, control = unit(offset), capped(herders.control[h, w], herders.limit[h, w])
        excess = dot(control, push) - (norm(offset) - length) / (time + herders.coasting[h, w])
        if dot(push, danger) > _HARMFUL and excess > 0:
            aside = Vec(-push.y, push.x) * (
                1.0 if cross(push, control + danger * norm(control)) > 0 else -1.0
            )
            herders.control[h, w] = control - push * excess + aside * min(excess, norm(control))
