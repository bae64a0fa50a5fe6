"""Generated levels can be solved, belong to one split each, and work wherever layouts do."""

import json
from pathlib import Path
from random import Random
from typing import get_args

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.engine import Schedule, Vec, backend_named, bind
from swarmsim.environments.mazes import Shape
from swarmsim.geometry.terrain import free_fraction
from tests.helpers import rollout, write
from tests.worlds.terrains import shortest_lengths

BOX = (-10.0, -6.0), (14.0, 12.0)
ANYWHERE = {"type": "Box", "low": BOX[0], "high": BOX[1]}
TASK = {
    "extends": "Gather-v0",
    "environment": {
        "boundary": ANYWHERE | {"type": "Walls"},
        "levels": {
            "type": "Maze",
            "columns": 4,
            "rows": 3,
            "width": 0.4,
            "loops": 0.2,
            "count": 100,
        },
        "goals": {"pen": {"type": "Reach", "region": {"type": "Circle", "radius": 1.5}}},
    },
    "populations": {
        "targets": {"count": 2, "start": ANYWHERE},
        "herders": {"count": 1, "start": ANYWHERE},
    },
    "task": {"horizon": 3, "hold": 1},
}
TASK["environment"]["goals"]["pen"]["region"]["center"] = ANYWHERE
SHAPES, SEEDS, SIDES = get_args(Shape), st.integers(0, 10**6), st.integers(4, 7)
SPLITS = "training", "validation", "test"


def walls_of(shapes, margin=1e-6):
    return shapely.union_all(
        [shapely.LineString(x.points).buffer(x.radius + margin) for x in shapes]
    )


def ground_of(shapes, margin=1e-6):
    return shapely.box(*BOX[0], *BOX[1]).buffer(-margin).difference(walls_of(shapes, margin))


def started(seeds, changes=None, backend="python"):
    with ss.using_backend(backend):
        task = ss.Task(ss.TaskConfig.load(TASK, changes), len(seeds))
    task.reset(task.state.everywhere, seeds)
    return task


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=4)
@given(SEEDS, SIDES, SIDES)
def test_the_widest_body_reaches_every_cell_by_just_one_way(shape, seed, columns, rows):
    mazes = ss.Maze(shapes=shape, columns=columns, rows=rows, width=0.3, seed=seed, count=150)
    size = np.ptp(BOX, axis=0) / (columns, rows)
    centres = shapely.points(BOX[0] + (np.array(mazes.cells()) + 0.5) * size)
    for number in range(3):
        ground = ground_of(mazes.within(BOX)[number], 0.499 * (size.min() - 0.3))
        assert ground.geom_type == "Polygon" and not ground.interiors
        assert ground.contains(shapely.multipoints(centres))


@pytest.mark.parametrize("loops", [0, 0.25])
def test_loops_take_out_that_share_of_the_walls(loops):
    mazes = ss.Maze(columns=6, rows=5, loops=loops, count=300).within(((0, 0), (6, 5)))
    lengths = [sum(shapely.LineString(x.points).length for x in each) for each in mazes]
    # Of the 49 borders, a spanning tree opens 29.
    assert np.mean(lengths) == pytest.approx(20 * (1 - loops), abs=0.5 if loops else 0)


def test_shapes_differ_in_their_dead_ends():
    def dead_ends(shape):
        maze, random = ss.Maze(shapes=shape, columns=20, rows=20), Random(0)
        cells = [np.reshape([*maze.passages(random)], (-1, 2)) for _ in range(5)]
        return np.mean([np.sum(np.unique(x, axis=0, return_counts=True)[1] == 1) for x in cells])

    assert 2 * dead_ends("backtracker") < min(map(dead_ends, SHAPES[1:]))


def test_no_two_splits_share_a_level_whatever_draws_it():
    """There are only 192 perfect mazes of 3 × 3 cells, by Kirchhoff's theorem."""
    found = {split: set() for split in SPLITS}
    for split, own in found.items():
        for seed, shapes in enumerate(["kruskal", SHAPES]):
            own |= {
                *ss.Maze(
                    columns=3, rows=3, shapes=shapes, seed=seed, split=split, count=2000
                ).within(BOX)
            }
    assert sum(map(len, found.values())) == len(set.union(*found.values())) == 192


def test_envs_scores_and_replays_have_the_levels_of_their_split():
    levels = ss.TaskConfig.load(TASK).environment.levels
    pools = {x: levels.replace(split=x).within(BOX) for x in SPLITS}
    with ss.using_backend("python"):
        env = ss.SwarmEnv(TASK)
        env.reset(seed=0)
        assert env.simulator.scene().fences in pools["training"]
        for split in SPLITS[1:]:
            scored = ss.evaluate("idle", TASK, 1, split=split).config
            assert scored.scenario.fences == pools[split]
        with pytest.raises(ss.ConfigError, match="levels of test, and the episodes of validation"):
            ss.evaluate("idle", scored, 1, split="validation")
        seen = ss.evaluate("idle", TASK, 1, overrides={"environment.levels.split": "training"})
        assert seen.config.scenario.fences == pools["training"]


def test_a_seed_gives_the_level_with_room_for_its_goal_and_agents():
    task = started([*range(12), 3])
    scenes = [task.simulator.scene(w) for w in range(13)]
    assert scenes[3].fences == scenes[12].fences and len({x.fences for x in scenes}) > 8
    for scene in scenes:
        assert ground_of(scene.fences, 1.49).contains(shapely.Point(scene.places[0]))
        assert ground_of(scene.fences).contains(shapely.multipoints(scene.agents["targets"]))


@ss.over("points", by_world=True)
def ask(routes, at, out, i, w):
    here, end = Vec(at[i, 0], at[i, 1]), Vec(at[len(at) - 1 - i, 0], at[len(at) - 1 - i, 1])
    way = ss.way_to(routes, here, end, w)
    out[w, i, 0], out[w, i, 1], out[w, i, 2] = way.length, way.toward.x, way.toward.y
    out[w, i, 3] = free_fraction(routes.terrain, here, end - here, 0.0, w)
    out[w, i, 4] = ss.way_home(routes, here, 0, w).length


def check_routes(seed, worlds, count, clearance, backend):
    task = started(range(seed, seed + worlds), {"environment.levels.width": 0}, backend)
    at, out = np.random.default_rng(seed).uniform(*BOX, (count, 2)), np.zeros((worlds, count, 5))
    routes = task.truth.routes(clearance)
    asking = bind(ask, routes=routes, at=at, out=out, points=count)
    Schedule([*routes.stages, asking], worlds, backend_named(backend)).run()
    for w in range(worlds):
        shapes = task.simulator.scene(w).fences
        walls = shapely.multilinestrings([each.points for each in shapes])
        ground = shapely.box(*BOX[0], *BOX[1]).difference(
            walls.buffer(1e-5, cap_style="square", join_style="mitre")
        )
        least = np.diag(shortest_lengths([ground], at, at[::-1]))
        # Each of the 6 inner vertices adds at most a square round it.
        detours = 1e-3 + 6 * 8 * min(clearance, 3)
        assert (least - 1e-3 <= out[w, :, 0]).all() and (out[w, :, 0] <= least + detours).all()
        # The goal is clear of the walls, so the shortest way in is the one to its centre.
        home = shortest_lengths([ground], at, task.simulator.scene(w).places)[:, 0] - 1.5
        assert (home - 1e-3 <= out[w, :, 4]).all() and (out[w, :, 4] <= home + detours).all()
        assert not walls.intersects(
            shapely.multilinestrings(np.stack([at, at + out[w, :, 1:3]], 1))
        )
        for start, end, free in zip(at, at[::-1], out[w, :, 3], strict=True):
            line = shapely.LineString([start, end])
            met = shapely.Point(start).distance(line.intersection(walls)) / line.length
            assert free == pytest.approx(1 if np.isnan(met) else met, abs=1e-3)


@pytest.mark.parametrize("clearance", [1e-3, 50])
@settings(max_examples=2)
@given(SEEDS)
def test_routes_are_the_shortest_and_rays_stop_at_the_worlds_own_walls(clearance, seed):
    check_routes(seed, 2, 10, clearance, "python")


@pytest.mark.slow
@pytest.mark.parametrize("clearance", [1e-3, 1, 50])
def test_compiled_routes_in_many_levels(clearance):
    check_routes(0, 40, 60, clearance, "cpu")


def test_a_snapshot_brings_back_the_level_and_its_routes():
    with ss.using_backend("python"):
        env, actions = ss.SwarmEnv(TASK, {"observation": {"rays": 4}}), [np.ones(2)] * 2
    env.reset(seed=0)
    saved, first = env.snapshot(), rollout(env, actions)
    env.reset(seed=1)
    env.restore(saved)
    np.testing.assert_array_equal(rollout(env, actions), first)


def test_a_log_shows_its_level(cli):
    write("a.yaml", json.dumps(TASK))
    assert cli(*"run a.yaml --policy idle --seed 5 --backend python --out log".split())[0] == 0  # noqa: SIM905
    scene = started([5], {"environment.levels.split": "test"}).simulator.scene()
    assert next(ss.load_run("log").scenes(0)).fences == scene.fences
    assert Path("log/log.json").stat().st_size < 20_000


class Comb(ss.Levels):
    """Corridors along y, each with one door to the next."""

    fault: str = ""

    def passages(self, random):
        yield from ((a, b) for a, b in self.borders() if a[0] == b[0])
        for x in range(self.columns - 1 - (self.fault == "cut")):
            y = random.randrange(self.rows)
            yield [x + 1, y + (self.fault == "diagonal")], [x, y]


COMB = {"type": f"{__name__}:Comb", "count": 200}


def test_a_generator_of_ones_own():
    for wall in started([0], {"environment.levels": COMB}).simulator.scene().fences:
        assert wall.points[0][0] == wall.points[1][0] in (-4, 2, 8)


POINT = {"type": "Explicit", "positions": [[-4, 3]]}
FENCE = {"type": "Fence", "points": [[0, 0], [1, 1]]}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("environment.levels", COMB | {"fault": "cut"}, r"from the cell \(0, 0\) to \(3, 0\)"),
        ("environment.levels", COMB | {"fault": "diagonal"}, "no pair of neighbouring cells"),
        ("environment.levels.count", 2, "none is for"),
        ("environment.levels.width", 6, "fills the cells"),
        ("environment.levels.shapes", "spiral", "backtracker"),
        ("environment.boundary", ANYWHERE | {"type": "Periodic"}, "a maze fills the walls"),
        ("environment.obstacles", [FENCE], "no other fences"),
        ("environment.layouts", [[FENCE]], "no other fences"),
        ("populations.targets.body_radius", 2.8, "cannot pass between walls 5.6 apart"),
        ("populations.herders.start", POINT, r"no room at \(-4, 3\)"),
        ("environment.goals.pen.region.center", [40, 0], r"no room at \(40, 0\)"),
    ],
)
def test_what_could_not_be_solved_is_refused(key, value, message):
    with pytest.raises(ss.ConfigError, match=message):
        started([0], {key: value})


def test_a_score_on_the_levels_of_training_is_of_those_and_says_so():
    """With the test's own shapes, they would be as new to a policy as the test's."""
    task = TASK | {"held_out": {"environment": {"levels": {"shapes": "prim"}}}}
    seen = {"environment.levels.split": "training"}
    with ss.using_backend("python"):
        with pytest.raises(ss.ConfigError, match="use the validation split"):
            ss.evaluate("idle", task, 1, overrides=seen)
        scored = ss.evaluate("idle", task, 1, split="validation", overrides=seen)
    assert "1 validation episodes on the levels of training" in str(scored)
