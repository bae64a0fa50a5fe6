"""The terms of a flock, as users write them."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from swarmsim.config.component import Settings, parameters_of
from swarmsim.config.fields import Count, Names, NonNegative, Number, Positive, Sparse, listed
from swarmsim.errors import ConfigError
from swarmsim.populations.parameters import SignedParameter

# The name by which `from` asks for the obstacles, fences and walls.
TERRAIN = "terrain"
# Each term is compiled in, so this bounds the wait.
MOST_TERMS = 32


def _as_band(value: object) -> object:
    if isinstance(value, list | tuple | None):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ValueError(f"expected a positive distance, or [inner, outer], found {value!r:.60}")
    return 0, value


Band = Annotated[
    tuple[NonNegative, Positive | None] | None,
    BeforeValidator(_as_band, json_schema_input_type=float | tuple[float, float | None] | None),
]


class Neighbourhood(Settings):
    """Which others an agent heeds. It sees none through anything opaque.

    Args:
        within: A distance that they are nearer than, or a band `[inner, outer]`.
        nearest: Only so many of the nearest, to which the other conditions then apply.
        field_of_view: The angle about its heading in which it sees them, in degrees.
        mood: Only those in this mood.
    """

    within: Band = None
    nearest: Count | None = None
    field_of_view: Annotated[Positive, Field(le=360)] | None = None
    mood: str | None = None

    def check(self) -> None:
        inner, outer = self.band
        if inner >= outer:
            raise ConfigError("the inner distance must be less than the outer", ("within",))
        if TERRAIN in self.sources and len(self.sources) > 1:
            raise ConfigError("the terrain must be named alone", (self.source_key,))
        if TERRAIN in self.sources:
            self.refuse("does not apply to the terrain", "nearest", "mood")
        if len(self.sources) > 1:
            self.refuse("needs the neighbours to be of one population", "mood")

    @property
    def band(self) -> tuple[float, float]:
        inner, outer = self.within or (0.0, None)
        return inner, outer or math.inf

    @property
    def source_key(self) -> str:
        """The parameter that names the neighbours' populations."""
        return "from"

    @property
    def sources(self) -> tuple[str, ...]:
        """Their names. With none, the neighbours are of the agent's own population."""
        return listed(getattr(self, self.source_key) or ())

    def refuse(self, problem: str, *names: str) -> None:
        """Refuse any of these parameters that is not at its default, as it would have no effect."""
        for name in names:
            if getattr(self, name) != getattr(type(self), name):
                raise ConfigError(problem, (name,))


class BoidTerm(Neighbourhood):
    """`weight` times a quantity, reduced over a neighbourhood. d is a neighbour's distance.

    Args:
        of: The quantity. `away` and `towards` are unit vectors along the line to a neighbour.
            `heading` and `velocity` are the neighbour's. `inertia` is the agent's own heading and
            `random` a new unit vector on each step, and these two have no neighbours.
        weight: In length per time, unless the flock has a `speed`.
        from: The neighbours' populations, or `terrain`; the agent's own if None.
        reduce: The `sum`, the `mean`, or the `unit` vector along the sum.
        power: Each neighbour counts d^−power times.
        decay: And exp(−d / decay) times.
        floor: In those two, d is at least this.
        itself: Whether the agent counts as one of its own neighbours.
        noise: On each step the result is turned by a uniform angle of up to so many radians.
    """

    of: Literal["away", "towards", "heading", "velocity", "inertia", "random"]
    weight: SignedParameter = 1
    reduce: Literal["sum", "mean", "unit"] = "sum"
    power: Number = 0
    decay: Positive | None = None
    floor: Positive | None = None
    itself: bool = False
    noise: Annotated[NonNegative, Field(le=math.pi)] = 0

    def check(self) -> None:
        super().check()
        if not self.has_neighbours:
            unused = [x for x in parameters_of(BoidTerm) if x not in ("of", "weight", "noise")]
            self.refuse(f"does not apply to {self.of}, which has no neighbours", *unused)
        if self.itself:
            self.refuse("does not apply with `itself`, which is at no distance", "power", "decay")
            self.refuse("does not apply with `itself`, which counts in any mood", "mood")
        if self.of in ("away", "towards") and self.reduce != "mean":
            self.refuse(f"adds nothing to {self.of}, unless that is a mean", "itself")
        if not self.power and not self.decay:
            self.refuse("needs a power or a decay", "floor")
        if TERRAIN in self.sources and self.of not in ("away", "towards"):
            raise ConfigError("must be away or towards, for the terrain", ("of",))

    @property
    def has_neighbours(self) -> bool:
        return self.of not in ("inertia", "random")


# A keyword of Python's cannot be declared in the class.
BoidTerm.__annotations__["from"] = Names | None
setattr(BoidTerm, "from", None)

Terms = Annotated[dict[str, BoidTerm], Field(max_length=MOST_TERMS), Sparse]
