"""Colours, chosen to stay apart for colour-blind readers and in grey."""

from swarmsim.state.scene import Scene

Colour = tuple[int, int, int]

PAPER = 251, 250, 247
GRID = 238, 236, 230
INK = 45, 50, 60
GOAL = 0, 158, 115
OBSTACLE = 96, 104, 118
HERDER = 0, 94, 170
TARGET = 226, 110, 20
OTHERS = (170, 90, 150), (86, 170, 220), (120, 120, 120), (190, 170, 30)


def colours(scene: Scene) -> dict[str, Colour]:
    """A colour for each population, herders last so that they are drawn on top."""
    roles = {scene.targets: TARGET, scene.herders: HERDER}
    others = [name for name in scene.agents if name not in roles]
    chosen = {name: OTHERS[n % len(OTHERS)] for n, name in enumerate(others)}
    return chosen | {name: colour for name, colour in roles.items() if name is not None}


def tint(colour: Colour, strength: float) -> Colour:
    red, green, blue = (round(p + strength * (c - p)) for c, p in zip(colour, PAPER, strict=True))
    return red, green, blue
