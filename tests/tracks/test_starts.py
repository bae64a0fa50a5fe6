"""Starts that are taken from tracks are checked against the terrain before any episode."""

import pytest

import swarmsim as ss
from tests.helpers import write

ROWS = "episode,agent,time,x,y\n0,a,0,10,0\n0,a,1,9,0\n1,a,0,20,0\n1,a,1,19,0\n"
PEN = [[18, -2], [22, -2], [22, 2], [18, 2], [18, -2]]


def task(**environment):
    start = {"type": "FromTracks", "tracks": str(write("walks.csv", ROWS))}
    overrides = {"populations.targets.start": start, "environment": environment}
    return ss.Task(ss.TaskConfig.load("Drive-v0", overrides), backend="python")


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"obstacles": [ss.Circle(center=[20, 0], radius=1)]}, r"begins at \(20, 0\)"),
        ({"boundary": ss.Walls(low=[-30, -30], high=[15, 30])}, r"begins at \(20, 0\)"),
        ({"obstacles": [ss.Fence(points=PEN)]}, r"cannot reach .* start at \(20, 0\)"),
    ],
)
def test_a_start_of_any_episode_must_suit_the_terrain(environment, message):
    with pytest.raises(ss.ConfigError, match=message):
        task(**environment)


def test_starts_beside_an_obstacle_are_kept():
    built = task(obstacles=[ss.Circle(center=[15, 0], radius=4)])
    built.reset([0], [0])
    assert built.simulator.targets.x.tolist() in ([[10, 0]], [[20, 0]])
