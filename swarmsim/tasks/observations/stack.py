"""An observation in each herder's own frame, put together from named terms."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, InstanceOf

from swarmsim.config.component import under
from swarmsim.config.fields import NonNegative, Positive, without_nulls
from swarmsim.config.fixed import fixed
from swarmsim.config.units import Units, follows
from swarmsim.engine import Array, Constant, Row, Stage, Vectors, bind, once, over, zeros
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.percepts import are_anonymous
from swarmsim.tasks.actions import ActionContext
from swarmsim.tasks.observations.base import Observation, Observer
from swarmsim.tasks.observations.frames import Frame, FrameName, orient, own_axes
from swarmsim.tasks.observations.neighbours import Listed, nearest_targets
from swarmsim.tasks.observations.outermost import outermost_targets
from swarmsim.tasks.observations.terms import Context, EgocentricTerm, Slots
from swarmsim.tasks.terms import adopt_terms


def _without_default_type(block: object) -> object:
    return {"type": None, **block} if isinstance(block, Mapping) else block


Term = Annotated[Observation | None, BeforeValidator(_without_default_type)]
# Its keys stay as they were given, with what `merge` has noted on them.
_Terms = Annotated[dict[InstanceOf[str], Term], BeforeValidator(lambda x: {} if x is None else x)]


class FromTerms(Observation):
    """A row for each herder in its own frame, with the entries of one term after another."""

    is_base = True
    takes_kernels = False
    egocentric = True
    bound = 1.0

    terms: _Terms = {}  # noqa: RUF012

    def check(self) -> None:
        if None in self.terms.values():
            with under("terms"):
                vars(self)["terms"] = fixed(without_nulls(self.terms, self._usual_terms()))
        adopt_terms(self, self.terms)

    def _usual_terms(self) -> dict[str, object]:
        """Those that its parameters choose, by name. One that is switched off is falsy."""
        return {}

    @property
    def limit(self) -> float:
        return max([super().limit, *(term.limit for term in self.terms.values() if term)])

    @property
    def anonymous(self) -> bool:  # type: ignore[override]
        return are_anonymous(*filter(None, self.terms.values()))

    def in_units(self, units: Units) -> Self:
        pinned = super().in_units(units)
        pinned._set_terms({k: term and term.in_units(units) for k, term in self.terms.items()})
        return pinned

    def fitted(self, senses: Measurements) -> Self:
        fitted = self.in_units(senses.scenario.units)
        fitted._set_terms({k: term and term.fitted(senses) for k, term in self.terms.items()})
        return fitted

    def _set_terms(self, terms: dict[str, Observation | None]) -> None:
        vars(self)["terms"] = terms
        adopt_terms(self, terms)


class Stack(FromTerms):
    """Just the given terms, in each herder's own frame.

    Args:
        terms: By name and in order, built-in terms or any other observations. None drops one.
        frame: Its first axis: from the `goal` to the herder, along its `body`, or by the `compass`.
        claimed: How many targets to list as the most urgent of those that a herder is nearest to.
        nearest: How many of the nearest targets to list after those.
        outermost: How many of the targets that are the farthest from their goals to list next.
        sectors: Rising angles in degrees, which split each side of the first axis into sectors
            round the goal. The outermost target of each sector is listed last.
        nearest_goal: Go by the nearest target's goal, not the first claimed or first target's.
        routed: Measure distances and frames along the routes, even in a task that does not.
        distance_weight: Urgency is distance from the goal, less this times that from the herder.
        near: The length on which the distances of neighbours are squashed.
        far: The length on which larger distances are squashed.
        speed: The speed on which velocities are squashed.
    """

    frame: FrameName = "goal"
    claimed: Slots = 1
    nearest: Slots = 0
    outermost: Slots = 0
    sectors: Annotated[tuple[Positive, ...], Field(max_length=15)] = ()
    nearest_goal: bool = False
    routed: bool = False
    distance_weight: NonNegative = 0.5
    near: Positive = follows(2.5, length=1)
    far: Positive = follows(15, length=1)
    speed: Positive = follows(1, length=1, time=-1)

    def check(self) -> None:
        super().check()
        if any(low >= high for low, high in pairwise([*self.sectors, 180])):
            raise ConfigError("the angles must rise, and stay below 180", ("sectors",))
        if self.nearest_goal and not self.nearest:
            raise ConfigError("needs a `nearest` target", ("nearest_goal",))

    def action_context(self, senses: Measurements) -> tuple[ActionContext, list[Stage]]:
        senses = senses.routed if self.routed else senses
        context, actions, stages = self._context(senses, "", with_axes=not senses.plain)
        return actions, [*stages, *(() if self.claimed else context.targets[1].stages)]

    def _context(
        self, senses: Measurements, role: str, with_axes: bool
    ) -> tuple[Context, ActionContext, list[Stage]]:
        """What terms and actions refer to, and the stages that find the claims and the frames.

        Those by the goal depend on the claims, since each target may have a goal of its own.
        """
        claims = senses.claims(self.claimed, self.distance_weight)
        nearest = nearest_targets(senses, self.nearest)
        focus, finding = claims.target if self.claimed else Constant(0), []
        if self.nearest_goal:
            focus, finding = Row(nearest.who), nearest.stages
        shape = senses.herders.count, senses.worlds

        def new_frame() -> Frame:
            cos, sin = (zeros(*shape, dtype=np.float32) for _ in range(2))
            return Frame(cos=cos, sin=sin, near=self.near, far=self.far, speed=self.speed)

        frame, axes = new_frame(), Vectors(zeros(2, *shape)) if with_axes else None
        orienting = bind(
            orient,
            herders=senses.herders,
            routes=senses.measuring,
            focus=focus,
            axes=axes,
            frame=frame,
            first=0,
            out=None,
        )
        facing = [*senses.measuring.stages, orienting]
        if self.frame != "goal":
            frame = new_frame()
            axes, facing = own_axes(senses, self.frame, frame)
        outermost = outermost_targets(senses, self.outermost, frame, self.sectors)
        targets = [Listed(claims.ranked, []), nearest, outermost]
        context = Context(senses, role, frame, orienting, claims, targets)
        actions = ActionContext(True, claims.ranked if self.claimed else targets[1].who, axes)
        looking = claims.stages if self.claimed else senses.looking
        return context, actions, [*looking, *finding, *facing]

    def kernels(
        self, senses: Measurements, per_herder: bool, role: str, **more: object
    ) -> Observer:
        senses = senses.routed if self.routed else senses
        terms = {name: term for name, term in self.terms.items() if term}
        others = [
            name
            for name, term in terms.items()
            if not isinstance(term, EgocentricTerm) or term.overrides(Observation.compute)
        ]
        context, actions, stages = self._context(senses, role, bool(others) or not senses.plain)
        observers = {
            name: terms[name].observer(senses, True, f"{role}/{name}", axes=actions.axes)
            for name in others
        }
        builtin: dict[str, Any] = {k: term for k, term in terms.items() if k not in others}
        listed = sum(len(each.who) for each in context.targets)
        widths = {k: term.width(listed) for k, term in builtin.items()}
        widths |= {k: observer.values.shape[-1] for k, observer in observers.items()}
        if not sum(widths.values()):
            raise ConfigError("list at least one term with entries", ("observation", "terms"))
        out = zeros(senses.herders.count, sum(widths.values()), senses.worlds, dtype=np.float32)
        context.out, first = out, 0
        for name, term in terms.items():
            if name in observers:
                context.remembering += observers[name].remembering
                stages += inserting(observers[name], senses.herders, out, first)
            else:
                with under("observation", name):
                    stages += builtin[name].describe(context, first)
            context.starts[type(term)] = first
            first += widths[name]
        observer = Observer.of(senses, out, once(stages), actions)
        observer.remembering = context.remembering
        return observer


class Preset(FromTerms):
    """A `Stack` whose usual terms are chosen by parameters, which are fitted to the task."""

    is_base = True

    def _stack(self) -> Stack:
        """Its terms in full, once it has been fitted."""
        raise NotImplementedError

    def _stack_of(self, shared: Iterable[str], **more: Any) -> Stack:
        """The usual terms that are switched on and then its own, with the `shared` parameters."""
        terms = {name: term for name, term in (self._usual_terms() | self.terms).items() if term}
        return Stack(terms=terms, **{name: getattr(self, name) for name in shared}, **more)

    def _filled_in(self, senses: Measurements, **choices: object) -> Self:
        """Fitted to the task, with these `choices` for the parameters that are None."""
        fitted = FromTerms.fitted(self, senses)
        vars(fitted).update({k: v for k, v in choices.items() if getattr(self, k) is None})
        return fitted

    def action_context(self, senses: Measurements) -> tuple[ActionContext, list[Stage]]:
        return self._stack().action_context(senses)

    def kernels(
        self, senses: Measurements, per_herder: bool, role: str, **more: object
    ) -> Observer:
        return self._stack().kernels(senses, per_herder, role)


def inserting(observer: Observer, herders: Group, out: Array, first: int) -> list[Stage]:
    """Stages that run any other observation, and copy it into `out` from the entry `first` on."""
    scope = {"values": observer.values, "entries": observer.values.shape[-1]}
    return [*observer.stages, bind(_insert, herders=herders, first=first, out=out, **scope)]


@over("herders", "entries", parallel=True)
def _insert(values: Array, first: int, out: Array, h: int, entry: int, w: int) -> None:
    out[h, first + entry, w] = values[w, h, entry]
