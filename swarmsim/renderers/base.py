"""Renderers, which load pygame only when they first draw."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Count, Natural, Point, Positive
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.renderers.scene import Scene

if TYPE_CHECKING:
    from swarmsim.renderers.painter import Painter
    from swarmsim.renderers.window import Window

RENDER_MODES = ("rgb_array", "human")
Side = Annotated[Count, Field(ge=64, le=4096)]


class Renderer(Component):
    """Turns scenes into frames. A subclass defines `draw`."""

    is_base = True
    default_type = "ShepherdingRenderer"

    def draw(self, scene: Scene) -> Array:
        """A new frame of the `scene`, as bytes `(height, width, 3)`."""
        raise ConfigError(f"{type(self).__name__} must define draw")

    def reset(self) -> None:
        """An episode begins."""

    @cached_property
    def window(self) -> "Window":
        from swarmsim.renderers.window import Window

        return Window()

    def show(self, scene: Scene, fps: int) -> None:
        """Draw the `scene` in a window, at no more than `fps` frames a second."""
        self.window.show(self.draw(scene), fps)

    def close(self) -> None:
        """Close the window, if there is one."""
        if "window" in vars(self):
            vars(self).pop("window").close()

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key not in ("window", "painter")}


class ShepherdingRenderer(Renderer):
    """Frames from a fixed camera, which by default takes in the starts and the goal.

    Args:
        size: A side, or the width and the height, in pixels.
        trail: The length of each agent's trail, in steps.
        caption: Whether to write a line of text on each frame.
        links: Whether to draw whom each herder sees, and the messages that arrive.
        center: The point that the camera looks at.
        half_width: The length from there to the frame's left and right edges.
    """

    size: Side | tuple[Side, Side] = 512
    trail: Annotated[Natural, Field(le=10_000)] = 24
    caption: bool = True
    links: bool = True
    center: Point | None = None
    half_width: Positive | None = None

    @property
    def dimensions(self) -> tuple[int, int]:
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    @cached_property
    def painter(self) -> "Painter":
        from swarmsim.renderers.painter import Painter

        return Painter(self.dimensions, self.trail, self.caption, self.center, self.half_width)

    def draw(self, scene: Scene) -> Array:
        return self.painter.draw(
            scene if self.links else replace(scene, sight_lines=None, message_lines=None)
        )

    def reset(self) -> None:
        if "painter" in vars(self):
            self.painter.forget()
