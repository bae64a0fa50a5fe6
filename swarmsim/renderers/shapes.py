"""Anti-aliased shapes, painted from each pixel's signed distance to their edge, and text."""

from functools import lru_cache
from itertools import accumulate

import numpy as np

from swarmsim.engine import Array, Schedule, Vectors, backend_named, bind, over
from swarmsim.environments.outlines import gap_at, outline_of
from swarmsim.renderers.palette import INK, Colour
from swarmsim.renderers.sdl import pygame
from swarmsim.state.ground import Obstacles

# Markers come in this many offsets within a pixel on each axis, so that slow motion is smooth.
SUBPIXELS = 4


def coverage(distance: Array) -> Array:
    return np.clip(0.5 - distance, 0, 1)[..., None]


def paint(image: Array, distance: Array, colour: Colour, opacity: float = 1.0) -> None:
    """Fill where `distance`, in pixels, is negative."""
    touched = distance < 0.5
    image[touched] += opacity * coverage(distance[touched]) * (colour - image[touched])


def obstacle_distance(x: Array, y: Array, obstacle: Array) -> Array:
    """The signed distance from each of these points to a row of a scene's `obstacles`."""
    points, distance = np.array([x, y]).reshape(2, -1, 1), np.zeros((x.size, 1))
    obstacles = Obstacles.of(np.array(obstacle, float).reshape(-1, 1, 1))
    call = bind(_measure, at=Vectors(points), obstacles=obstacles, out=distance, points=x.size)
    Schedule([call], 1, backend_named()).run()
    return distance.reshape(x.shape)


@over("points", parallel=True)
def _measure(at: Vectors, obstacles: Obstacles, out: Array, i: int, w: int) -> None:
    outline = outline_of(obstacles, 0, w)
    out[i, w], _ = gap_at(outline, at[i, w] - outline.centre)


@lru_cache(maxsize=64)
def markers(colour: Colour, radius: float, diamond: bool) -> list[pygame.Surface]:
    """A marker with a white rim at each offset, x changing fastest."""
    half = int(radius) + 3
    y, x = np.mgrid[-half:half, -half:half] + 0.5
    sprites = []
    for down, right in np.ndindex(SUBPIXELS, SUBPIXELS):
        dx, dy = x - (right + 0.5) / SUBPIXELS, y - (down + 0.5) / SUBPIXELS
        distance = (abs(dx) + abs(dy) - radius) / 2**0.5 if diamond else np.hypot(dx, dy) - radius
        rim = 0.9 if radius > 2.5 else 0.0
        rgb = 255 + (coverage(distance) if rim else np.ones((*x.shape, 1))) * np.subtract(
            colour, 255
        )
        pixels = np.dstack([rgb, 255 * coverage(distance - rim)]).round().astype(np.uint8)
        sprites.append(pygame.image.frombytes(pixels.tobytes(), x.shape, "RGBA"))
    return sprites


@lru_cache(maxsize=1024)
def _letter(character: str, height: int) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, height).render(character, True, INK)


def write(
    surface: pygame.Surface, text: str, height: int, x: int, y: int, align_right: bool = False
) -> None:
    """From letters rendered once: setting a line of text takes longer than the rest of a frame."""
    letters = [_letter(character, height) for character in text if character.isprintable()]
    *lefts, width = accumulate((letter.width for letter in letters), initial=0)
    surface.fblits(
        zip(letters, ((x + left - width * align_right, y) for left in lefts), strict=True)
    )
