"""Hidden goals leave no trace until they are seen, and `explore` maps what it has seen."""

import numpy as np
import pytest
import shapely

import swarmsim as ss
from swarmsim.controllers.charts import GOAL, VISITED
from swarmsim.evaluation.episodes import Episodes

SMALL = {"environment.levels.count": 100}
DRAWN = {"type": "Circle", "radius": 2, "center": {"type": "Disc", "radius": 20}}
WALL = {"type": "Fence", "points": [[3, -5], [3, 5]], "opaque": True}
HIDDEN = {
    "environment.goals.pen": {"type": "Reach", "region": DRAWN},
    "environment.obstacles": [WALL],
    "populations.herders": {
        "count": 2,
        "start": {"type": "Explicit", "positions": [[0, 0], [-30, 0]]},
    },
    "populations.targets": {"count": 2, "start": {"type": "Disc", "radius": 2}},
    "task": {"sensing_radius": 8, "hidden_goals": True},
}
# To the first herder: behind the wall, out of range, beside its fellow, and in sight.
PLACES = [5, 0], [0, 9], [-29, 0], [0, 7]


class Everything(ss.Observation):
    def compute(self, view):
        parts = (
            view.herders,
            view.targets,
            view.places,
            view.origin,
            view.beyond_goal,
            view.homeward,
        )
        row = np.hstack([each.reshape(len(each), -1) for each in parts])
        return np.repeat(row[:, None], 2, axis=1)


@pytest.mark.parametrize(
    "observation",
    [
        {"type": "Egocentric", "rays": 2},
        {"type": "Sightings", "rays": 0},
        {"type": "AgentSet"},
        {"type": "Positions"},
        {"type": "TopDown", "size": 10, "half_width": 9},
        Everything(),
    ],
    ids=lambda each: each["type"] if isinstance(each, dict) else "View",
)
def test_a_goal_shows_only_in_a_herders_own_sight(observation):
    def observed(place):
        centre = {"type": "Explicit", "positions": [place]}
        changes = {"observation": observation, "environment.goals.pen.region.center": centre}
        with ss.using_backend("python"):
            env = ss.parallel_env("Gather-v0", HIDDEN | {"task.map": "unknown"} | changes)
            return np.array([*env.reset(seed=0)[0].values()])

    behind, far, fellows, seen = map(observed, PLACES)
    assert np.isfinite([behind, seen]).all()
    np.testing.assert_array_equal(behind, far)
    np.testing.assert_array_equal(behind[0], fellows[0])
    np.testing.assert_array_equal(behind[1], seen[1])
    assert (behind[0] != seen[0]).any() and (behind[1] != fellows[1]).any()


@pytest.mark.parametrize(
    ("policy", "changes", "message"),
    [
        ("lama", {}, "must know where the goals are"),
        ("mppi", {}, "goals"),
        ("explore", {}, "needs `environment.levels`"),
        ("idle", {"task.information": "shared"}, "a shared picture holds the goals"),
        ("idle", {"environment.goals.pen.region.center": [9, 9]}, "drawn or moves"),
    ],
)
def test_what_would_know_a_hidden_goal_is_refused(policy, changes, message):
    with pytest.raises(ss.SwarmSimError, match=message), ss.using_backend("python"):
        ss.evaluate(policy, "Gather-v0", 1, overrides=HIDDEN | changes)


def test_own_position_spans_the_walls():
    start = {"type": "Explicit", "positions": [[-6, 4.5]]}
    with ss.using_backend("python"):
        env = ss.SwarmEnv("Explore-Easy-v0", SMALL | {"populations.herders.start": start})
        assert env.reset(seed=0)[0][-2:] == pytest.approx([-6 / 9, 4.5 / 9])


def played(strategy, steps, **changes):
    """The episode, and the herder's marks after each step."""
    config = ss.TaskConfig.load("Explore-Easy-v0", SMALL | {"task.horizon": steps} | changes)
    with ss.using_backend("python"):
        episodes = Episodes(ss.Task(config), ss.load_policy(ss.Explore(strategy=strategy)))
        (marks,) = (x for name, x in episodes.task.state.arrays.items() if name.endswith("/marks"))
        return episodes, [marks[0, :, 0].copy() for _ in episodes.play(np.array([1], np.uint64))]


def test_its_map_is_that_of_the_maze_and_only_it_is_kept():
    far = {"populations.targets.start": {"type": "Explicit", "positions": [[-6, -6], [-6, -7.9]]}}
    episodes, marks = played("map", 60, **far)
    scene = episodes.task.simulator.scene()
    walls = shapely.multilinestrings([each.points for each in scene.fences])
    known = np.bitwise_or.reduce(marks)
    assert np.sum(known & VISITED > 0) >= 4
    for cell in np.flatnonzero(known & VISITED):
        centre = np.array([cell % 3, cell // 3]) * 6 - 6
        for side, step in enumerate([(6, 0), (0, 6), (-6, 0), (0, -6)]):
            line = shapely.LineString([centre, centre + step])
            is_open = abs(centre + step).max() < 9 and not walls.intersects(line)
            assert bool(known[cell] >> side & 1) == is_open
    column, row = (scene.places[0] + 9) // 6
    assert set(np.flatnonzero(known & GOAL)) <= {3 * row + column}
    assert (marks[-1] & 15 == known & 15).all()
    forgetful = played("wall", 60, **far)[1]
    assert (forgetful[-1] & 15 != np.bitwise_or.reduce(forgetful) & 15).any()


def test_it_must_see_across_a_cell():
    with pytest.raises(ss.SwarmSimError, match=r"diagonal is 8\.485"):
        played("map", 1, **{"task.sensing_radius": 8})


@pytest.mark.slow
def test_on_hard_it_needs_its_memory():
    policies = [ss.Explore(strategy=each) for each in ("map", "wall", "random")]
    results = ss.evaluate(policies, "Explore-Hard-v0", 100, local=True).results
    solver, *forgetful = (each.values("success").mean() for each in results)
    assert solver >= 0.9 and min(forgetful) > 0 and max(forgetful) <= solver / 2


@pytest.mark.parametrize(
    ("of", "squares"), [("herders", [0, 1, 0, 1, 0, 0, 0]), ("targets", [0] * 7)]
)
def test_novelty_pays_for_each_square_once_in_an_episode(of, squares):
    """Squares begin at x = −10, and the herder goes from −0.5 by 0.4 a step to 1.1, and back."""
    changes = {
        "environment.boundary": {"type": "Walls", "low": [-10, -10], "high": [10, 10]},
        "populations.herders": {
            "count": 1,
            "start": {"type": "Explicit", "positions": [[-0.5, 0.5]]},
        },
        "populations.targets": {
            "sigma": 0,
            "start": {"type": "Disc", "radius": 1, "center": [8, 8]},
        },
        "observation": {"type": "Positions"},
        "reward": {"type": "NoveltyReward", "weight": 2, "cell": 1, "of": of},
    }
    with ss.using_backend("python"):
        env = ss.SwarmEnv("Gather-v0", changes)
    for _ in range(2):
        env.reset(seed=0)
        rewards = [env.step(np.array([x, 0.0]))[1] for x in (1, 1, 1, 1, -1, -1, -1)]
        assert rewards == [2 * each for each in squares]


def test_the_heuristic_that_suits_hidden_goals_does_not_need_them():
    for task, changes, suited in (
        ("Explore-Easy-v0", SMALL, "explore"),
        ("Gather-v0", HIDDEN, "random"),
    ):
        config = ss.TaskConfig.load(task, changes | {"task.heuristic": "auto"})
        assert config.task.heuristic == suited
