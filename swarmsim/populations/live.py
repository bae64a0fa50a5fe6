"""A population's current state, as the NumPy arrays that users read and edit."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.engine import Array, Constant
from swarmsim.errors import ActionError
from swarmsim.populations.agents import Agents, by_agent


class LiveArrays:
    """Views of a population's `agents`. It keeps nothing itself."""

    if TYPE_CHECKING:

        @property
        def agents(self) -> Agents: ...
        @property
        def takes_controls(self) -> bool: ...
        @property
        def no_controls(self) -> str: ...

    @property
    def x(self) -> Array:
        """The state, as `[agent, coordinate]`, after a world axis in a batch. It may be edited."""
        self.agents.state.exposed = True
        return by_agent(self.agents.x)

    @x.setter
    def x(self, value: ArrayLike) -> None:
        self.x[...] = value

    @property
    def u(self) -> Array:
        """The controls, laid out as `x` is, in physical units."""
        u = by_agent(self.agents.u)
        u.flags.writeable = self.takes_controls
        return u

    @u.setter
    def u(self, value: ArrayLike) -> None:
        if not self.takes_controls and np.any(value):
            raise ActionError(self.no_controls)
        by_agent(self.agents.u)[...] = value

    @property
    def f(self) -> Array:
        """The sum of the forces, laid out as `x` is. It is cleared on each step."""
        return by_agent(self.agents.f)

    @f.setter
    def f(self, value: ArrayLike) -> None:
        self.f[...] = value

    def values(self, name: str) -> Array:
        """This episode's values of a `Parameter`, shaped to broadcast against `x`.

        Args:
            name: The parameter's.
        """
        if name == "diffusion":
            return self.values("sigma") ** 2 / 2
        if name not in self.agents.parameters:
            self.agents.add_parameter(name, getattr(self, name), signed=True)
        value = self.agents.parameters[name]
        values = np.asarray(value.value) if isinstance(value, Constant) else by_agent(value.array)
        values.flags.writeable = False
        return values
