"""Drawing a scene into an array, with no display."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from swarmsim.engine import Array, Pair
from swarmsim.renderers import palette
from swarmsim.renderers.sdl import pygame
from swarmsim.renderers.shapes import SUBPIXELS, markers, obstacle_distance, paint, write
from swarmsim.state.scene import Scene

_MARGIN = 1.2
# Beyond this many agents in a population, trails only blur the picture.
_MOST_TRAILS = 500
_TRAIL_POINTS = 12


@dataclass(frozen=True)
class Camera:
    center: Pair
    half_width: float
    size: int

    @property
    def scale(self) -> float:
        return self.size / (2 * self.half_width)

    def to_pixels(self, x: Array) -> Array:
        pixels = (x[..., :2] - self.center) * (self.scale, -self.scale) + self.size / 2
        return np.clip(pixels, -10 * self.size, 10 * self.size)

    def to_world(self, pixels: Array) -> Array:
        return (pixels - self.size / 2) / (self.scale, -self.scale) + self.center


class Painter:
    """Keeps what the frames of one episode share: camera, background and trails."""

    def __init__(
        self, size: int, trail: int, caption: bool, center: Pair | None, half_width: float | None
    ) -> None:
        self.size, self.trail, self.caption = size, trail, caption
        self._center, self._half_width = center, half_width
        self._history: deque[tuple[Scene, dict[str, Array]]] = deque()
        self._ground: tuple[object, Array] | None = None

    def forget(self) -> None:
        self._history.clear()

    def draw(self, scene: Scene) -> Array:
        pixels = self._remember(scene)
        frame = self._background(scene).copy()
        surface = pygame.image.frombuffer(frame.data, (self.size, self.size), "RGB")
        colours = palette.colours(scene)
        if scene.goal is not None and self._goal_moves(scene):
            self._draw_goal(frame, scene)
        if scene.reach is not None and scene.herders is not None:
            radius = min(scene.reach * self.camera.scale, 10 * self.size)
            for centre in pixels[scene.herders].tolist():
                pygame.draw.aacircle(surface, palette.tint(palette.HERDER, 0.25), centre, radius, 1)
        for name, colour in colours.items():
            self._draw_trails(surface, name, colour, scene)
        for name, colour in colours.items():
            self._draw_markers(surface, pixels[name], colour, name == scene.herders)
        if self.caption:
            self._draw_caption(surface, scene)
        return frame

    def _remember(self, scene: Scene) -> dict[str, Array]:
        history = self._history
        if not history or history[-1][0].seed != scene.seed or history[-1][0].step > scene.step:
            history.clear()
            self.camera, self._first_goal = self._frame(scene), scene.goal
        elif history[-1][0].step == scene.step:
            history.pop()
        pixels = {name: self.camera.to_pixels(x) for name, x in scene.agents.items()}
        history.append((scene, pixels))
        while history[0][0].step < scene.step - self.trail:
            history.popleft()
        return pixels

    def _frame(self, scene: Scene) -> Camera:
        if scene.bounds:
            points, margin = np.array(scene.bounds), 1.12
        else:
            points, margin = np.concatenate([x[:, :2] for x in scene.agents.values()]), _MARGIN
            known = np.reshape(scene.extent, (-1, 2))
            if len(known) and (abs(points - known.mean(0)) < margin * np.ptp(known, 0) / 2).all():
                points = known  # the same picture for every episode
            points = np.concatenate([points, known])
        low, high = points.min(axis=0), points.max(axis=0)
        half_width = self._half_width or margin * (max(high - low) / 2 or 1.0)
        return Camera(self._center or tuple((low + high) / 2), half_width, self.size)

    def _goal_moves(self, scene: Scene) -> bool:
        return not np.array_equal(scene.goal, self._first_goal)  # type: ignore[arg-type]

    def _background(self, scene: Scene) -> Array:
        still_goal = None if scene.goal is None or self._goal_moves(scene) else tuple(scene.goal)
        key = self.camera, still_goal, scene.goal_radius, scene.bounds, scene.obstacles.tobytes()
        if self._ground is None or self._ground[0] != key:
            ground = self._paint_ground(scene)
            if still_goal is not None:
                self._draw_goal(ground, scene)
            self._ground = key, ground
        return self._ground[1]

    def _paint_ground(self, scene: Scene) -> Array:
        scale = self.camera.scale
        centres = np.arange(self.size)[:, None].repeat(2, axis=1) + 0.5
        x, y = np.meshgrid(*self.camera.to_world(centres).T)
        image = np.full((self.size, self.size, 3), palette.PAPER, dtype=float)
        spacing = 10 ** round(math.log10(self.camera.half_width / 3))
        for axis in (x, y):
            paint(image, abs(axis - spacing * np.rint(axis / spacing)) * scale - 0.5, palette.GRID)
        if scene.bounds:
            low, high = np.array(scene.bounds)
            box = np.array([*(low + high) / 2, 1, 0, *(high - low) / 2, 0])
            edge = abs(obstacle_distance(x, y, box)) * scale - 1
            paint(image, edge, palette.OBSTACLE, 1.0 if scene.boundary == "walls" else 0.3)
        for obstacle in scene.obstacles:
            paint(image, obstacle_distance(x, y, obstacle) * scale, palette.OBSTACLE)
        return image.round().astype(np.uint8)

    def _draw_goal(self, frame: Array, scene: Scene) -> None:
        centre = self.camera.to_pixels(np.asarray(scene.goal))
        radius = scene.goal_radius * self.camera.scale
        left, top = np.clip(centre - radius - 2, 0, self.size).astype(int)
        right, bottom = np.clip(centre + radius + 3, 0, self.size).astype(int)
        y, x = np.ogrid[top:bottom, left:right]
        distance = np.hypot(x + 0.5 - centre[0], y + 0.5 - centre[1]) - radius
        patch = frame[top:bottom, left:right].astype(float)
        paint(patch, distance, palette.GOAL, 0.14)
        paint(patch, abs(distance) - 0.8, palette.GOAL)
        frame[top:bottom, left:right] = patch.round()

    def _draw_trails(
        self, surface: pygame.Surface, name: str, colour: palette.Colour, scene: Scene
    ) -> None:
        if len(self._history) < 2 or len(scene.agents[name]) > _MOST_TRAILS:
            return
        is_herder = name == scene.herders
        stride = math.ceil(len(self._history) / (_TRAIL_POINTS if is_herder else _TRAIL_POINTS / 3))
        stride = min(stride, len(self._history) - 1)
        paths = np.stack([pixels[name] for _, pixels in list(self._history)[::-stride]], axis=1)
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
        radius = self.size / 512 * min(4.5, max(1.0, 10 / len(pixels) ** 0.25))
        sprites = markers(colour, round(radius * (1.6 if is_herder else 1), 1), is_herder)
        whole, part = np.divmod(np.floor(pixels * SUBPIXELS).astype(int), SUBPIXELS)
        chosen = [sprites[n] for n in (part[:, 1] * SUBPIXELS + part[:, 0]).tolist()]
        surface.fblits(zip(chosen, (whole - sprites[0].width // 2).tolist(), strict=True))

    def _draw_caption(self, surface: pygame.Surface, scene: Scene) -> None:
        height, inset = max(12, self.size // 22), self.size // 45
        write(surface, f"t = {scene.time:.1f}", height, inset, inset)
        if scene.goal is not None:
            captured = f"captured {scene.fraction_captured:.0%}"
            write(surface, captured, height, self.size - inset, inset, align_right=True)
        write(surface, scene.label, height, inset, self.size - inset - height * 3 // 4)
