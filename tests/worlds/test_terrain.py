"""Fences and polygons, checked against shapely."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from tests.helpers import placed

ZIGZAG = [[-10, -10], [0, -3], [-4, 0], [-3.9, 6], [3, 1], [4, 10]]
NOTCHED = [[5, -8], [9, -8], [9, 0], [5, 0], [8, -4]]


def simulator(population, *obstacles, worlds=1, **environment):
    ground = ss.EmptyEnvironment(obstacles=obstacles, **environment)
    return ss.GymSimulator([population], environment=ground, worlds=worlds)


@settings(max_examples=12)
@given(st.floats(-2, 5), st.sampled_from([0, 0.4]), st.sampled_from([0, 0.3]), st.integers(0, 99))
def test_nothing_crosses_a_fence_or_enters_a_polygon(log_sigma, width, body, seed):
    start = ss.Box(low=[-10, -10], high=[10, 10])
    agents = ss.BrownianMotion(count=12, sigma=10**log_sigma, body_radius=body, start=start)
    fence, rock = ss.Fence(points=ZIGZAG, width=width), ss.Circle(center=[0, -5], radius=1.5)
    walls = ss.Walls(low=[-10, -10], high=[10, 10])
    sim = simulator(agents, fence, ss.Polygon(points=NOTCHED), rock, boundary=walls, worlds=16)
    west = shapely.Polygon([*ZIGZAG, [-10, 10]])
    sim.reset(seed)
    began_west = shapely.intersects_xy(west, *agents.x.T)
    for _ in range(60):
        sim.step(np.zeros_like(agents.u))
        points = shapely.points(*agents.x.T)
        assert (shapely.intersects(west, points) == began_west).all()
        assert shapely.distance(shapely.LineString(ZIGZAG), points).min() > width / 2 + body
        assert shapely.distance(shapely.Polygon(NOTCHED), points).min() > body
        assert shapely.distance(shapely.Point(0, -5), points).min() > 1.5 + body


@pytest.mark.parametrize("backend", ["cpu", "python"])
def test_a_move_slides_along_a_fence_and_stops_in_a_corner(backend):
    runners = placed([0, 1], [8, 1], [0, 5])
    with ss.using_backend(backend):
        sim = simulator(runners, ss.Fence(points=[[-10, 0], [10, 0], [10, 10]], width=1))
    sim.step(np.array([[3, -4], [30, -4], [3, -4]]) / 0.05)
    np.testing.assert_allclose(runners.x, [[3, 0.5], [9.5, 0.5], [3, 1]], atol=1e-4)


def test_a_fence_does_not_alarm_sheep():
    sheep = placed([0, 0.01], kind=ss.StrombomSheep, grazing=0)
    sim = simulator(sheep, ss.Fence(points=[[-5, 0], [5, 0]]))
    sim.step(np.zeros((1, 2)))
    assert sheep.x[0, :2].tolist() == [0, 0.01]


@pytest.mark.parametrize("worlds", [1, 8])
@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize(
    "wall",
    [
        ss.Fence(points=[[1, -1], [1, 0.2]]),
        ss.Rectangle(center=[1, -0.4], size=[0.1, 1.2], angle=0),
        ss.Circle(center=[1, -0.4], radius=0.6),
        ss.Polygon(points=[[1, -1], [1.2, -1], [1, 0.2]]),
    ],
)
@pytest.mark.usefixtures("either_backend")
def test_an_opaque_obstacle_blocks_fear(wall, opaque, worlds):
    sheep, dog = placed([2, 0], [0, 2]), placed([0, 0])
    ground = ss.EmptyEnvironment(obstacles=[wall.replace(opaque=opaque)], obstacle_strength=0)
    sim = ss.GymSimulator([sheep, dog], [ss.HarmonicRepulsion(sheep, dog)], ground, worlds=worlds)
    sim.step(np.zeros_like(dog.u))
    push = 3 * (2.5 - 2) * 0.05
    expected = [[2 + push * (not opaque), 0], [0, 2 + push]]
    np.testing.assert_allclose(sheep.x.reshape(-1, 2, 2)[-1], expected)


def test_starts_in_a_polygon_are_uniform_by_area():
    points = ss.BrownianMotion(count=20_000, start=ss.Polygon(points=NOTCHED)).x
    polygon, east = shapely.Polygon(NOTCHED), shapely.box(8, -8, 9, 0)
    assert shapely.intersects_xy(polygon, *points.T).all()
    assert shapely.intersects_xy(east, *points.T).mean() == pytest.approx(
        8 / polygon.area, abs=0.01
    )


@pytest.mark.usefixtures("either_backend")
def test_each_episode_has_one_of_the_layouts():
    layouts = [[ss.Fence(points=[[x, -5], [x, 5]])] for x in (1, 2, 3)]
    runner = placed([0, 0])
    sim = simulator(runner, layouts=layouts, worlds=600)
    sim.reset(0)
    sim.step(np.full((600, 1, 2), [100, 0]))
    places, counts = np.unique(runner.x[:, 0, 0].round(3), return_counts=True)
    assert places.tolist() == [1, 2, 3] and counts.min() > 160
    assert sim.scene(7).fences[0].points[0][0] == runner.x[7, 0, 0].round(3)


PEN = [[-1, -8], [-8, -8], [-8, 8], [8, 8], [8, -8], [1, -8]]
FAR = {"type": "Disc", "radius": 3, "center": [20, 0]}
OUTSIDE = {"populations.targets.start": FAR, "populations.herders.start": FAR}


def fence(points):
    return {"type": "Fence", "points": points}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {
                "environment.obstacles": [
                    {"type": "Polygon", "points": [[0, 0], [4, 2], [4, 0], [0, 2]]}
                ]
            },
            r"obstacles.0.points: the polygon crosses or touches itself at \(2, 1\)",
        ),
        ({"environment.obstacles": [fence([[1, 1], [1, 1]])]}, "two different points"),
        (
            OUTSIDE | {"environment.obstacles": [fence([*PEN, PEN[0]])]},
            r"goal_position: targets cannot reach \(0, 0\) from their start at \(20, 0\)",
        ),
        (
            OUTSIDE | {"environment.layouts": [[fence(PEN)], [fence([*PEN, PEN[0]])]]},
            "cannot reach .*, in layout 1",
        ),
        (
            OUTSIDE
            | {"environment.obstacles": [fence(PEN)], "populations.herders.body_radius": 1.2},
            r"herders.body_radius: .* cannot pass the gate at \(0, -8\)",
        ),
        (
            OUTSIDE
            | {
                "environment.obstacles": [
                    {"type": "Polygon", "points": [[9, -30], [50, 0], [9, 30]]}
                ]
            },
            r"targets.start: there is no room at \(20, 0\)",
        ),
        (
            {"environment.obstacles": [fence([[x, y] for x in range(1000)]) for y in (40, 50, 60)]},
            "has 2,997 segments, and the limit is 2,000",
        ),
        (
            {"environment.layouts": [[{"type": "Circle", "center": [9, 9], "radius": 1}]]},
            "only fences",
        ),
        (
            {"environment": {"obstacles": [fence(PEN)], "obstacle_range": 1}},
            "fences exert no force",
        ),
        (
            {
                "environment": {
                    "obstacles": [fence(PEN)],
                    "boundary": {"type": "Periodic", "low": [-30, -30], "high": [30, 30]},
                }
            },
            "Periodic boundary takes no fences",
        ),
    ],
)
def test_bad_geometry_is_refused_with_its_place(overrides, message):
    with pytest.raises(ss.ConfigError, match=message):
        ss.SwarmEnv("Gather-v0", overrides, backend="python")
