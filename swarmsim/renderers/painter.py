"""Drawing a scene into an array, with no display."""

import math
from collections import deque

import numpy as np

from swarmsim.engine import Array, Pair
from swarmsim.engine.space import nearest_image
from swarmsim.environments.places import ResolvedGoal
from swarmsim.renderers import palette
from swarmsim.renderers.camera import Camera
from swarmsim.renderers.ground import paint_regions, painted_ground
from swarmsim.renderers.links import draw_links
from swarmsim.renderers.scene import Scene
from swarmsim.renderers.sdl import pygame
from swarmsim.renderers.shapes import SUBPIXELS, markers, write

# Beyond this many agents in a population, trails only blur the picture.
_MOST_TRAILS = 500
_TRAIL_POINTS = 12


def _on_screen(angles: Array) -> Array:
    """Unit vectors in pixels, whose y runs down."""
    return np.nan_to_num(np.stack([np.cos(angles), -np.sin(angles)], axis=-1))


class Painter:
    """Keeps what the frames of one episode share: camera, background and trails."""

    def __init__(
        self,
        size: tuple[int, int],
        trail: int,
        caption: bool,
        center: Pair | None,
        half_width: float | None,
    ) -> None:
        self.size, self.trail, self.caption = size, trail, caption
        self._center, self._half_width = center, half_width
        self._history: deque[tuple[Scene, dict[str, Array]]] = deque()
        self._ground: tuple[object, Array] | None = None

    def forget(self) -> None:
        self._history.clear()

    def draw(self, scene: Scene) -> Array:
        pixels = self._remember(scene)
        regions = list(palette.regions(scene))
        still = [each for each in regions if each[0] in self._first_regions]
        frame = self._background(scene, still).copy()
        surface = pygame.image.frombuffer(frame.data, self.size, "RGB")
        colours = palette.colours(scene)
        paint_regions(frame, self.camera, [x for x in regions if x[0] not in self._first_regions])
        for goal in (each for each in scene.goals if each.is_individual):
            self._draw_own_goals(surface, goal, scene)
        for name in scene.names("herders") if scene.reach or scene.field_of_view else ():
            self._draw_sight(surface, name, pixels[name], scene)
        draw_links(surface, self.camera, scene)
        for name, colour in colours.items():
            self._draw_trails(surface, name, colour, scene)
        for name, colour in colours.items():
            for shown, shade in self._by_mood(name, pixels[name], colour, scene):
                self._draw_bodies(surface, name, shown, shade, scene)
                if name not in scene.headings:
                    self._draw_markers(surface, shown, shade, name in scene.names("herders"))
        for name, frozen in scene.frozen.items():
            self._cross_out(surface, pixels[name][frozen])
        if self.caption:
            self._draw_caption(surface, scene)
        return frame

    def _by_mood(
        self, name: str, pixels: Array, colour: palette.Colour, scene: Scene
    ) -> list[tuple[Array, palette.Colour]]:
        """For each mood, its colour and the pixels, with those in other moods out of the frame."""
        numbers, outside = scene.agents[name][:, -1:], -10 * max(self.size)
        moods = enumerate(palette.moods(scene, name, colour))
        parts = [(np.where(numbers == n, pixels, outside), shade) for n, (_, shade) in moods]
        return parts or [(pixels, colour)]

    def _remember(self, scene: Scene) -> dict[str, Array]:
        history = self._history
        if not history or history[-1][0].seed != scene.seed or history[-1][0].step > scene.step:
            history.clear()
            self.camera = Camera.on(scene, self.size, self._center, self._half_width)
            self._first_regions = {shape for shape, *_ in palette.regions(scene)}
        elif history[-1][0].step == scene.step:
            history.pop()
        pixels = {name: self.camera.to_pixels(x) for name, x in scene.agents.items()}
        history.append((scene, pixels))
        while history[0][0].step < scene.step - self.trail:
            history.popleft()
        return pixels

    def _background(self, scene: Scene, regions: list[palette.Marking]) -> Array:
        """With the `regions` that have not moved since the episode began."""
        terrain = scene.bounds, scene.obstacles.tobytes(), scene.fences, scene.fields
        key = self.camera, regions, terrain
        if self._ground is None or self._ground[0] != key:
            self._ground = key, painted_ground(self.camera, scene, regions)
        return self._ground[1]

    def _draw_own_goals(self, surface: pygame.Surface, goal: ResolvedGoal, scene: Scene) -> None:
        """A line from each target to the copy of a goal that is its own."""
        if scene.places is not None and (goal.each or scene.pens is not None):
            own = [scene.agents[name][:, :2] for name in scene.names("targets") if name in goal.who]
            starts, copies = np.vstack(own), scene.places[goal.places()]
            if goal.sorts and scene.pens is not None:
                copies = copies[scene.pens - 1]
            ends = starts + nearest_image(copies - starts, scene.period)
            lines = np.stack([self.camera.to_pixels(x) for x in (starts, ends)], axis=1) - 0.5
            for start, end in lines[~np.isnan(starts[:, 0])].tolist():
                pygame.draw.aaline(surface, palette.tint(palette.GOAL, 0.4), start, end)

    def _draw_sight(self, surface: pygame.Surface, name: str, pixels: Array, scene: Scene) -> None:
        """The edge of what each herder can see. With no sensing radius, a fan shows the angle."""
        colour, far = palette.tint(palette.HERDER, 0.25), 10 * max(self.size)
        radius = min(scene.reach * self.camera.scale, far) if scene.reach else min(self.size) / 10
        sees = ~scene.frozen.get(name, np.zeros(len(pixels), bool))
        if scene.field_of_view and name in scene.headings:
            half = np.radians(scene.field_of_view) / 2
            angles = scene.agents[name][:, scene.headings[name], None] + np.linspace(
                -half, half, 48
            )
            for centre, arc in zip(pixels[sees], _on_screen(angles[sees]) * radius, strict=True):
                pygame.draw.aalines(
                    surface, colour, True, np.vstack([centre, centre + arc]).tolist()
                )
        elif scene.reach:
            for centre in pixels[sees].tolist():
                pygame.draw.aacircle(surface, colour, centre, radius, 1)

    def _draw_bodies(
        self,
        surface: pygame.Surface,
        name: str,
        pixels: Array,
        colour: palette.Colour,
        scene: Scene,
    ) -> None:
        """A body at its true size, and an arrowhead for an agent with a heading."""
        radius = min(scene.bodies.get(name, 0) * self.camera.scale, max(self.size))
        for centre in pixels.tolist() if radius > 2 else ():
            pygame.draw.aacircle(surface, palette.tint(colour, 0.35), centre, radius)
        if name in scene.headings:
            angles = scene.agents[name][:, scene.headings[name], None] + (0, 2.5, np.pi, -2.5)
            length = max(radius, min(self.size) / 56)
            arrows = pixels[:, None] + _on_screen(angles) * length * [[1], [1], [0.35], [1]] - 0.5
            for arrow in arrows.tolist():
                pygame.draw.polygon(surface, colour, arrow)
                pygame.draw.aalines(surface, colour, True, arrow)

    def _draw_trails(
        self, surface: pygame.Surface, name: str, colour: palette.Colour, scene: Scene
    ) -> None:
        if len(self._history) < 2 or len(scene.agents[name]) > _MOST_TRAILS:
            return
        is_herder = name in scene.names("herders")
        stride = math.ceil(len(self._history) / (_TRAIL_POINTS if is_herder else _TRAIL_POINTS / 3))
        stride = min(stride, len(self._history) - 1)
        paths = np.stack([pixels[name] for _, pixels in list(self._history)[::-stride]], axis=1)
        paths = paths[(paths[..., 0] < 10 * max(self.size)).all(axis=1)]  # none for the absent
        if scene.boundary == "periodic":  # leave out trails that cross the edge
            half_box = np.ptp(np.array(scene.bounds), axis=0) * self.camera.scale / 2
            paths = paths[(abs(np.diff(paths, axis=1)) < half_box).all(axis=(1, 2))]
        faint, strong = palette.tint(colour, 0.35), palette.tint(colour, 0.7)
        for path in (paths - 0.5).tolist():
            pygame.draw.aalines(surface, faint, False, path)
            if is_herder:
                pygame.draw.aalines(surface, strong, False, path[: len(path) // 2 + 1])

    def _draw_markers(
        self, surface: pygame.Surface, pixels: Array, colour: palette.Colour, is_herder: bool
    ) -> None:
        radius = min(self.size) / 512 * min(4.5, max(1.0, 10 / len(pixels) ** 0.25))
        sprites = markers(colour, round(radius * (1.6 if is_herder else 1), 1), is_herder)
        whole, part = np.divmod(np.floor(pixels * SUBPIXELS).astype(int), SUBPIXELS)
        chosen = [sprites[n] for n in (part[:, 1] * SUBPIXELS + part[:, 0]).tolist()]
        surface.fblits(zip(chosen, (whole - sprites[0].width // 2).tolist(), strict=True))

    def _cross_out(self, surface: pygame.Surface, pixels: Array) -> None:
        diagonals = np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]]) * min(self.size) / 64
        for start, end in (pixels[:, None, None] + diagonals - 0.5).reshape(-1, 2, 2).tolist():
            pygame.draw.line(surface, palette.INK, start, end, max(1, min(self.size) // 200))

    def _draw_caption(self, surface: pygame.Surface, scene: Scene) -> None:
        (right, bottom), side = self.size, min(self.size)
        height, inset = max(12, side // 22), side // 45
        write(surface, f"t = {scene.time:.1f}", height, inset, inset)
        if scene.goal is not None or any(goal.attracts for goal in scene.goals):
            captured = f"captured {scene.fraction_captured:.0%}"
            write(surface, captured, height, right - inset, inset, align_right=True)
        write(surface, scene.label, height, inset, bottom - inset - height * 3 // 4)
        self._draw_key(surface, scene, height, right - inset, bottom - inset)

    def _draw_key(
        self, surface: pygame.Surface, scene: Scene, height: int, right: int, bottom: int
    ) -> None:
        """The moods' colours, in a corner."""
        colours = palette.colours(scene)
        key = [mood for name in scene.moods for mood in palette.moods(scene, name, colours[name])]
        for n, (mood, colour) in enumerate(reversed(key), 1):
            top, radius = bottom - n * height * 3 // 4, height / 5
            pygame.draw.aacircle(surface, colour, (right - radius, top + height / 3), radius)
            write(surface, mood, height, right - height * 2 // 3, top, align_right=True)
