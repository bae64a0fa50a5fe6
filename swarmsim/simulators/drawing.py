"""The part of a simulator that turns its worlds into scenes and frames."""

import math
from functools import cached_property
from typing import Any

from swarmsim.engine import Array, Schedule, zeros
from swarmsim.errors import ConfigError, unknown
from swarmsim.renderers import RENDER_MODES, Renderer, ShepherdingRenderer
from swarmsim.sensing.senses import Senses
from swarmsim.simulators.parts import Parts
from swarmsim.simulators.records import SimulatorSettings, extent_of, scene_of
from swarmsim.state.scene import Scene


class Drawable:
    _parts: Parts
    _truth: Senses
    settings: SimulatorSettings
    renderer: Renderer | None

    @cached_property
    def extent(self) -> list[Any]:
        return extent_of(self._parts, self.settings)

    @cached_property
    def _measuring(self) -> tuple[Schedule, Array]:
        """It measures the herd in the worlds of a mask."""
        state = self._truth.state
        shown = zeros(state.worlds, dtype=bool)
        return state.schedule(self._truth.herd.stages, shown), shown

    def scene(self, world: int = 0) -> Scene:
        if not self._truth.plain:
            schedule, shown = self._measuring
            shown[:] = self._truth.state.everywhere == world % len(shown)
            schedule.run()
        return scene_of(self._parts, self._truth, self.settings, self.extent, world)

    @property
    def render_mode(self) -> str | None:
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise ConfigError(unknown("render_mode", mode, RENDER_MODES))
        self._render_mode = mode

    @property
    def frames_per_second(self) -> int:
        """The rate at which a frame a step plays in real time, within what screens can show."""
        return min(60, max(20, math.ceil(1 / self._parts.integrator.step_duration - 1e-9)))

    def render(self) -> Array | None:
        """Draw the first world: as a frame `(height, width, 3)`, or in the window."""
        if self.render_mode is None:
            return None
        self.renderer = self.renderer or ShepherdingRenderer()
        if self.render_mode == "rgb_array":
            return self.renderer.draw(self.scene())
        self.renderer.show(self.scene(), self.frames_per_second)
        return None
