"""What all interactions share."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import Component, parameters_of
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count
from swarmsim.engine import Array, Call, Constant, Row, Stage, Vec, Vectors, zeros
from swarmsim.engine.primitives.pair_law import Pairs, Varying, reader
from swarmsim.engine.primitives.pairs import pair_forces
from swarmsim.errors import ConfigError, unknown
from swarmsim.interactions.counting import counted_forces
from swarmsim.populations.agents import by_agent
from swarmsim.populations.base import Population
from swarmsim.populations.parameters import (
    Column,
    Distribution,
    Parameter,
    PositiveParameter,
    SignedParameter,
    typical,
)
from swarmsim.populations.stores import Store
from swarmsim.state.own_kernels import declare_for_hooks
from swarmsim.support.checks import checked_result, name_of
from swarmsim.support.origins import is_ours


def _population_or_name(value: object) -> Population | str:
    if not isinstance(value, Population | str):
        raise ValueError(f"expected a population or its name, found {value!r:.60}")
    return value


PopulationOrName = Annotated[
    Population | str, PlainValidator(_population_or_name), WithJsonSchema({"type": "string"})
]


_VARYING = Parameter, SignedParameter, PositiveParameter, PositiveParameter | None


def find_population(reference: Population | str, named: Mapping[str, Population]) -> Population:
    if isinstance(reference, str):
        if reference not in named:
            raise ConfigError(unknown("population", str(reference), named))
        return named[reference]
    if reference not in named.values():
        raise ConfigError(f"this {type(reference).__name__} is not among the populations")
    return reference


class Interaction(Component):
    """A force between two populations. A subclass defines `get_interaction` in NumPy.

    Args:
        target: The population that feels the force, or its name.
        source: The one that exerts it, which may be the same.
    """

    is_base = True
    wiring = "target_population", "source_population", "_role", "store"

    target: PopulationOrName
    source: PopulationOrName

    def __init__(self, target: Any = None, source: Any = None, **parameters: Any) -> None:
        given = {"target": target, "source": source}
        super().__init__(**{k: v for k, v in given.items() if v is not None}, **parameters)
        self.target_population: Any = self.target
        self.source_population: Any = self.source

    def check(self) -> None:
        for name, hint in parameters_of(type(self)).items():
            value, varies = getattr(self, name), hint in _VARYING
            if varies and isinstance(value, list | Column):
                raise ConfigError(
                    "has one value in each world: give a number or a distribution", (name,)
                )

    def attach(self, populations: Mapping[str, Population], name: str = "") -> None:
        """Find its target and source among the `populations`, and take this `name`."""
        self._role = f"interactions/{name}"
        for role in ("target", "source"):
            try:
                setattr(
                    self, f"{role}_population", find_population(getattr(self, role), populations)
                )
            except ConfigError as error:
                raise ConfigError(error.problem, (role,)) from None

    def add_parameters(self, name: str) -> None:
        """Give each world a value of the parameters that are drawn, once it is attached."""
        self.store = Store(self.target_population.agents.state, "interactions", name, 1)
        for key in parameters_of(type(self)):
            if isinstance(value := getattr(self, key), Distribution):
                self.store.add_parameter(key, value, signed=True)

    def values(self, name: str) -> Array:
        """This episode's value of a `Parameter`, shaped to broadcast against a force.

        Args:
            name: The parameter's.
        """
        drawn = vars(self).get("store") and self.store.parameters.get(name)
        return (
            by_agent(drawn.array).copy()
            if isinstance(drawn, Row)
            else np.asarray(getattr(self, name))
        )

    def to_config(self) -> Document:
        """A population that was given as an object goes by its name."""
        roles = {"target": self.target, "source": self.source}
        names = {k: each.agents.name for k, each in roles.items() if isinstance(each, Population)}
        return super().to_config() | names

    def reset(self) -> None:
        """Called when episodes start. Built-in interactions keep nothing between steps."""

    def get_interaction(self) -> Array:
        """The force on each target agent, shaped like its population's `f`."""
        raise ConfigError(f"{type(self).__name__} must define get_interaction")

    def stages(self) -> list[Stage]:
        """Stages that add the force to the target population's."""
        declare_for_hooks(self, self.target_population.agents.state, self._role)
        return [self._hook(self._add_force)]

    def reset_stages(self) -> list[Stage]:
        """Stages that call a subclass's `reset`."""
        return [self._hook(self.reset)] if self.overrides(Interaction.reset) else []

    def _hook(self, function: Callable[[], None]) -> Stage:
        return self.target_population.agents.state.hook(self._role, self, function)

    def _add_force(self) -> None:
        f, force = self.target_population.f, self.get_interaction()
        f += checked_result(self.get_interaction, force, f.shape, broadcast=True, finite=False)
        if not np.isfinite(f).all():
            self.target_population.agents.state.suspect = name_of(self.get_interaction)


class PairInteraction(Interaction):
    """A force between each two agents less than `range` apart, along the line that joins them.

    A subclass defines a static `magnitude(distance, ...)`, positive where it repels. Its other
    arguments are named after the subclass's parameters. It is compiled into the pair driver.

    Args:
        range: The distance λ beyond which it is zero; unlimited if None.
        averaged: Whether a target feels the mean over the sources in range, and not the sum.
        quorum: A target feels it only while at least so many sources are in range.
    """

    is_base = True
    magnitude: ClassVar[Callable[..., float]]
    # For a law of velocities: a static `vector(away, own, other)`, which the magnitude multiplies.
    vector: ClassVar[Callable[..., Vec] | None] = None

    range: PositiveParameter | None = None
    averaged: bool = False
    quorum: Count = 1

    def check(self) -> None:
        super().check()
        if isinstance(self.range, Distribution) and math.isinf(self.range.highest()):
            raise ConfigError("needs an upper bound, as a Uniform has", ("range",))

    def attach(self, populations: Mapping[str, Population], name: str = "") -> None:
        super().attach(populations, name)
        if self.quorum > (count := self.source_population.count):
            raise ConfigError(f"must not exceed the count of its source ({count})", ("quorum",))

    def _keywords(self) -> Document:
        return {k: v for k, v in super()._keywords().items() if (k, v) != ("quorum", 1)}

    @property
    def cutoff(self) -> float:
        """The greatest of any world."""
        if isinstance(self.range, Distribution):
            return self.range.highest()
        return math.inf if self.range is None else cast(float, self.range)

    def typical_magnitude(self, distance: float) -> float:
        """The size of the force at a distance, or NaN if it depends on more than that."""
        if self.vector or self.overrides(PairInteraction.get_interaction):
            return math.nan
        values = vars(self) | {"range": self.cutoff}
        try:
            _, *names = inspect.signature(self.magnitude).parameters
            return abs(self.magnitude(distance, *(typical(values[name]) for name in names)))
        except Exception:  # a user's law that is at fault is refused when it is compiled
            return math.nan

    def get_interaction(self) -> Array:
        if isinstance(self.target_population, str) or isinstance(self.source_population, str):
            raise ConfigError("outside a simulator, give the populations themselves, not names")
        agents = self.target_population.agents
        force = zeros(*agents.f.shape)
        agents.state.schedule(self._calls(force)).run()
        return by_agent(force)

    def stages(self) -> list[Stage]:
        if self.overrides(PairInteraction.get_interaction):
            return super().stages()
        agents = self.target_population.agents
        calls = self._calls(agents.f)
        if not is_ours(type(self)):  # a law that cannot be compiled is refused at once
            agents.state.schedule(calls).compile()
        return [*calls]

    def _parameters(self) -> tuple[tuple[float, ...], Varying | None]:
        if not isinstance(inspect.getattr_static(self, "magnitude", None), staticmethod):
            raise ConfigError(f"{type(self).__name__} must define magnitude as a staticmethod")
        values = vars(self) | {"range": self.cutoff}
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        drawn = self.store.parameters if "store" in vars(self) else {}
        _, *names = inspect.signature(self.magnitude).parameters
        for name in names:
            if isinstance(values.get(name), Distribution) and name not in drawn:
                raise ConfigError("can be drawn only in a simulator", (name,))
            if name not in numbers | drawn:
                raise ConfigError(unknown("argument of magnitude", name, numbers))
        self.fix(names)
        if not drawn:
            return tuple(float(numbers[name]) for name in names), None
        fields = {name: Constant(float(value)) for name, value in numbers.items()} | drawn
        varying = Varying(tuple(fields[x] for x in names), fields["range"], reader(len(names)))
        return (math.nan,) * len(names), varying

    def _calls(self, force: Array) -> list[Call]:
        parameters, varying = self._parameters()
        target, source = self.target_population.agents, self.source_population.agents
        if target.state.worlds != source.state.worlds:
            raise ConfigError("the two populations are not in the same simulator")
        if self.vector and not (target.has_velocity and source.has_velocity):
            raise ConfigError("both populations need velocities, as DampedDoubleIntegrators have")
        pairs = Pairs(
            magnitude=self.magnitude,
            parameters=parameters,
            cutoff=self.cutoff,
            targets=Vectors(target.x),
            sources=Vectors(source.x),
            force=Vectors(force),
            space=target.state.terrain.space,
            velocities=self.vector and (Vectors(target.x, 2), Vectors(source.x, 2), self.vector),
            varying=varying,
            screen=target.state.screen,
        )
        if self.averaged or self.quorum > 1:
            return counted_forces(pairs, self.averaged, self.quorum)
        return pair_forces(pairs)
