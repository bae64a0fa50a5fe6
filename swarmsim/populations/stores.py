"""The values that parameters have in each world's episode."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmsim.engine import Array, Constant, Row, Stage, bind, over
from swarmsim.errors import ConfigError
from swarmsim.populations.parameters import Distribution, Value
from swarmsim.state import Draws, State
from swarmsim.support.checks import checked_result
from swarmsim.support.copies import Shared

# A parameter's field.
PerAgent = Constant | Row


@dataclass
class _Drawn:
    distribution: Distribution
    stream: str
    signed: bool
    values: Array


class Store(Shared):
    """Those of one population or interaction, with `count` values in each world."""

    def __init__(self, state: State, section: str, name: str, count: int) -> None:
        self.state, self.name, self.count, self._section = state, name, count, section
        self.role = f"{section}/{name}"
        self._prefix = name if section == "populations" else self.role
        self.parameters: dict[str, PerAgent] = {}
        self._drawn: dict[str, _Drawn] = {}

    def add_parameter(
        self, name: str, value: Value | None, *, signed: bool = False, stream: str = ""
    ) -> None:
        """None stands for no limit."""
        if value is None or isinstance(value, float):
            self.parameters[name] = Constant(math.inf if value is None else value)
            return
        array = self.state.add(f"{self._prefix}/values/{name}", 1, self.count)
        self.parameters[name] = Row(array)
        if isinstance(value, Distribution):
            self._drawn[name] = _Drawn(value, f"{self._prefix}/{stream or name}", signed, array)
            self.state.schedule(
                self._drawing(name, "0", self.state.mask(self.state.everywhere))
            ).run()
        else:
            array[:] = np.array(value)[:, None]

    def add_noise(self, sigma: Value, diffusion: Value | None) -> None:
        """Add the parameter `sigma`, which is √(2 · diffusion) if that is given."""
        if isinstance(diffusion, Distribution):
            sigma = [0.0] * self.count  # it follows each draw
        elif diffusion is not None:
            sigma = np.sqrt(2 * np.array(diffusion)).tolist()
        self.add_parameter("sigma", sigma, stream="noise")
        if isinstance(diffusion, Distribution):
            self.add_parameter("diffusion", diffusion, stream="noise")

    def parameter_stages(self, attempt: str) -> list[Stage]:
        """Stages that draw the parameters in the worlds that are restarting."""
        mask = self.state.restarting
        return [stage for name in self._drawn for stage in self._drawing(name, attempt, mask)]

    def _drawing(self, name: str, attempt: str, mask: Array) -> list[Stage]:
        drawn, state = self._drawn[name], self.state
        label = f"{drawn.stream}/{attempt}"
        stages: list[Stage] = [partial(self._sample, name, label, mask)]
        if not drawn.distribution.in_numpy:
            call = drawn.distribution.drawing(drawn.values, state.noise(label), state.terrain)
            stages = [call.only(mask)]
        if name == "diffusion":
            fields = {key: self.parameters[key] for key in ("sigma", "diffusion")}
            stages.append(bind(_find_sigma, agents=self.count, **fields).only(mask))
        return stages

    def _sample(self, name: str, label: str, mask: Array) -> None:
        drawn, worlds = self._drawn[name], mask.nonzero()[0]
        sample = drawn.distribution.sample
        values = sample(self.count, Draws(self.state, label, worlds))
        values = checked_result(sample, values, (self.count, len(worlds)), broadcast=True)
        if not drawn.signed and values.min() < 0:
            problem = f"must not be negative, and {values.min():g} was drawn"
            attaching = mask is not self.state.restarting  # the simulator then names the population
            raise ConfigError(problem, (name,) if attaching else (self._section, self.name, name))
        drawn.values[0][:, worlds] = values


@over("agents", parallel=True)
def _find_sigma(sigma: Row, diffusion: Row, i: int, w: int) -> None:
    sigma[i, w] = math.sqrt(2 * diffusion[i, w])
