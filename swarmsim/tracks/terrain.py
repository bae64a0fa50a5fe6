"""Setting tracks on a task's ground: within its walls, and with the terrain that they had."""

from collections.abc import Hashable, Sequence

import numpy as np

from swarmsim.engine import Array, Record
from swarmsim.environments import Environment, Walls
from swarmsim.errors import ConfigError
from swarmsim.renderers.scene import Scene
from swarmsim.tracks.episodes import Episode
from swarmsim.tracks.tracks import Tracks

# A measured position may be beyond a wall by this share of the box's size.
_SLACK = 0.01


class Terrain(Record):
    """For each of some logged episodes, what a task would otherwise draw at random."""

    layout: Array  # [episode]
    drawn: Array  # the places of the obstacles whose centres are drawn
    poses: Array  # [episode, one of those, (x, y, cos, sin)]


def check_timed(tracks: Tracks) -> None:
    """A task's time is not counted in frames, unless the user names those as the time."""
    if tracks.time_unit == "frames" and "time" not in tracks.source:
        raise ConfigError("the tracks are timed in frames; give their `fps`, or 1 to count frames")


def check_within(
    environment: Environment, episodes: Sequence[Episode], ids: Sequence[Hashable]
) -> None:
    box = environment.boundary
    for episode in episodes:
        if episode.logged and episode.period and episode.period != environment.period:
            low, high = map(list, episode.logged.scene.bounds or ())
            boundary = f"{{type: Periodic, low: {low}, high: {high}}}"
            raise ConfigError(f"the log is of a periodic box, so give the boundary {boundary}")
        if not isinstance(box, Walls):
            continue
        positions, slack = episode.of(ids), _SLACK * np.subtract(box.high, box.low)
        outside = ((positions < box.low - slack) | (positions > box.high + slack)).any(axis=-1)
        for frame, agent in np.argwhere(outside)[:1]:
            x, y = positions[frame, agent]
            found = (
                f"agent {ids[agent]!r} is at ({x:.6g}, {y:.6g}) at time {episode.times[frame]:g}"
            )
            walls = f"outside the walls from {list(box.low)} to {list(box.high)}"
            raise ConfigError(f"{found}, {walls}; are the tracks in the task's units and origin?")


def draws_terrain(environment: Environment) -> bool:
    return len(environment.fences) > 1 or any(each.drawn for each in environment.convex)


def terrain_of(environment: Environment, episodes: Sequence[Episode]) -> Terrain | None:
    """None if the environment draws nothing, or the episodes are not from a log."""
    scenes = [each.logged.scene for each in episodes if each.logged]
    if not scenes or not draws_terrain(environment):
        return None
    drawn = np.flatnonzero([each.drawn for each in environment.convex])
    if len(drawn) and len(scenes[0].obstacles) != len(environment.convex):
        counts = f"{len(scenes[0].obstacles)} circles and rectangles, and the task"
        raise ConfigError(f"the log has {counts} {len(environment.convex)}")
    layouts = environment.fences
    return Terrain(
        layout=np.array([_layout_of(scene, layouts) for scene in scenes], np.int64),
        drawn=drawn,
        poses=np.array([scene.obstacles[drawn, :4] for scene in scenes]),
    )


def _layout_of(scene: Scene, layouts: Sequence[object]) -> int:
    if scene.layouts == layouts:
        return scene.layout
    if len(layouts) > 1 and scene.fences not in layouts:
        raise ConfigError("the fences of a logged episode are not among the task's layouts")
    return layouts.index(scene.fences) if len(layouts) > 1 else 0
