"""What opaque obstacles hide."""

from swarmsim.engine import Fields, Space, Vec
from swarmsim.environments.fences import is_fenced_off
from swarmsim.environments.lines import Line, bare_line, cuts_outline
from swarmsim.environments.outlines import outline_of
from swarmsim.state.ground import Ground, Obstacles, layout_of


def screen_of(ground: Ground) -> Fields | None:
    """The opaque part of the ground, if any, with the function that `blocks` a line."""
    fences = ground.fences if ground.fences and ground.fences.opaque.any() else None
    obstacles = ground.obstacles if ground.obstacles and ground.obstacles.opaque.any() else None
    if not (fences or obstacles):
        return None
    return Fields(blocks=hides, **ground._replace(fences=fences, obstacles=obstacles)._asdict())


def hides(screen: Fields | None, start: Vec, move: Vec, w: int) -> bool:
    if screen is None:
        return False
    line = bare_line(start, move)
    fenced = is_fenced_off(screen.fences, layout_of(screen.layout, w), line, True)
    return fenced or is_obstructed(screen.obstacles, line, True, screen.space, w)


def is_obstructed(
    obstacles: Obstacles | None, line: Line, only_opaque: bool, space: Space, w: int
) -> bool:
    if obstacles is not None:
        for k in range(obstacles.count):
            counts = obstacles.opaque[k] or not only_opaque
            if counts and cuts_outline(line, outline_of(obstacles, k, w), space):
                return True
    return False
