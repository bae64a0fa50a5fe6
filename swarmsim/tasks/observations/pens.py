"""Terms that show where the pens are, and which one a target belongs in."""

from numpy import float32

from swarmsim.engine import Array, Space, Stage, Vectors, between, over
from swarmsim.environments.places import ResolvedGoal
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.tasks.observations.frames import Frame, bearing
from swarmsim.tasks.observations.terms import Context, EgocentricTerm, Slots


class PenBearings(EgocentricTerm):
    """The bearing of each pen's centre, in their order, on the scale `far`.

    Args:
        count: How many pens; any places beyond the task's are zero.
    """

    count: Slots = 2

    def width(self, targets: int) -> int:
        return 3 * self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        pens = _pens_of(context)
        if self.count < pens.copies:
            raise ConfigError(f"must be at least the number of pens ({pens.copies})", ("count",))
        scope = {"places": context.senses.goal.position, "place": pens.first_place}
        return [context.bind(_describe_pen, first, pens=pens.copies, **scope)]


class TargetPens(EgocentricTerm):
    """For each listed target, 1 and its pen's bearing from it; zeros if the herder cannot tell."""

    def width(self, targets: int) -> int:
        return 4 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        scope = {"places": senses.goal.position, "place": _pens_of(context).first_place}
        return context.for_each(
            context.targets, 4, _describe_own_pen, first, targets=senses.targets, **scope
        )


def _pens_of(context: Context) -> ResolvedGoal:
    pens = context.senses.scenario.pens
    if pens is None or not hasattr(context.senses.targets, "pen"):
        raise ConfigError("needs targets with a goal of Pens")
    return pens


@over("pens", "herders", parallel=True)
def _describe_pen(
    herders: Group,
    places: Vectors,
    place: int,
    space: Space,
    frame: Frame,
    first: int,
    out: Array,
    pen: int,
    h: int,
    w: int,
) -> None:
    offset = between(herders.position[h, w], places[place + pen, w], space)
    entries = bearing(offset, frame.far, frame, h, w)
    for n in range(3):
        out[h, first + 3 * pen + n, w] = entries[n]


@over("ranks", "herders", parallel=True)
def _describe_own_pen(
    listed: Array,
    targets: Group,
    places: Vectors,
    place: int,
    space: Space,
    frame: Frame,
    first: int,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    i = max(listed[rank, h, w], 0)
    known = (listed[rank, h, w] >= 0) & (targets.pen[i, w] > 0)
    offset = between(
        targets.position[i, w], places[place + max(targets.pen[i, w] - 1, 0), w], space
    )
    entries = (float32(1), *bearing(offset, frame.far, frame, h, w))
    for n in range(4):
        out[h, first + 4 * rank + n, w] = entries[n] if known else float32(0)
