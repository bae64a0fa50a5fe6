"""Pens, who can tell them, and the heuristic that asks."""

import dataclasses

import numpy as np
import pytest

import swarmsim as ss

pytestmark = pytest.mark.usefixtures("either_backend")

CENTRES = np.array([[10, 0], [0, 10], [-10, 0]])
REGION = {
    "type": "Circle",
    "radius": 2,
    "center": {"type": "Explicit", "positions": CENTRES.tolist()},
}
PENS = "environment.goals.pens"
# One sheep that stands still, in Scout-Easy-v0 with its pens at the CENTRES.
STILL = {f"{PENS}.region": REGION, "populations.sheep.sigma": 0}
LONE = STILL | {"populations.sheep.count": 1}


def started(overrides=None, name="Scout-Easy-v0", worlds=1):
    envs = ss.SwarmVectorEnv(name, worlds, overrides, per_herder=True)
    envs.reset(seed=0)
    return envs, envs.batch.task.state.arrays


def test_each_target_is_dealt_a_pen_evenly_and_whatever_the_others_have():
    task = ss.Task(ss.TaskConfig.load("Scout-Easy-v0", STILL), 450)
    task.reset(task.state.everywhere, range(450))
    first, second = task.state.arrays["sheep/pen"][0] - 1
    pairs = np.bincount(3 * first + second, minlength=9)
    assert ((pairs - 50) ** 2 / 50).sum() < 26  # χ² with 8 degrees of freedom, at 0.1%


@pytest.mark.parametrize("entered", [0, 1, 2])
def test_a_target_leaves_by_its_own_pen_and_fails_the_episode_in_another(entered):
    envs, arrays = started(LONE)
    arrays["sheep/pen"][:], arrays["sheep/x"][:, 0, 0] = 2, CENTRES[entered]
    _, _, terminated, _, infos = envs.step(np.zeros(envs.action_space.shape))
    assert terminated.all() and infos["is_success"].all() == (entered == 1)
    assert np.isnan(arrays["sheep/x"]).all() == (entered == 1)


def test_distances_are_to_a_targets_own_pen_in_a_team_of_kinds():
    goats = {"type": "BrownianMotion", "count": 2, "start": {"type": "Disc", "radius": 4}}
    more = {"populations.goats": goats, "task.targets": ["sheep", "goats"]}
    envs, arrays = started(LONE | more, worlds=3)
    pens = np.concatenate([arrays[f"{name}/pen"][0] for name in ("sheep", "goats")])
    places = np.concatenate([arrays[f"{name}/x"] for name in ("sheep", "goats")], axis=1)
    expected = np.linalg.norm(np.moveaxis(places, 0, -1) - CENTRES[pens - 1], axis=-1)
    np.testing.assert_allclose(envs.batch.task.truth.herd.from_goal, expected)


def test_no_target_starts_in_a_pen():
    _, arrays = started(LONE | {"populations.sheep.start.radius": 12}, worlds=60)
    assert np.linalg.norm(arrays["sheep/x"][:, 0].T[:, None] - CENTRES, axis=-1).min() > 2


def percepts_and_rows(shift, observation):
    """In a deaf team, with each sheep's pen moved on by `shift`. The drone flies by it too."""
    views = []

    class Recording(ss.Observation):
        def compute(self, view):
            views.append(view)
            return np.zeros((*view.herders.shape[:2], 1))

    changes = {"task.messages.loss": 1, "observation": observation or Recording()}
    envs, arrays = started(changes, "Scout-Hard-v0")
    arrays["sheep/pen"][:] = (arrays["sheep/pen"] + shift - 1) % 4 + 1
    actions = np.full(envs.action_space.shape, 0.5)
    actions[3] = 0.5 - shift
    views.clear()
    return views, np.array([envs.step(actions)[0] for _ in range(2)])


@pytest.mark.parametrize(
    "observation",
    [
        ss.TaskConfig.load("Scout-Hard-v0").observation,
        ss.AgentSet(),
        ss.Egocentric(goals=True, ways=True, herd=True),
    ],
    ids=lambda observation: type(observation).__name__,
)
def test_other_pens_change_the_drones_observation_and_no_dogs(observation):
    (_, rows), (_, swapped) = (percepts_and_rows(shift, observation) for shift in (0, 1))
    np.testing.assert_array_equal(rows[:, :3], swapped[:, :3])
    assert (rows[:, 3] != swapped[:, 3]).any()


def test_other_pens_change_nothing_in_a_dogs_percept():
    (views, _), (swapped, _) = (percepts_and_rows(shift, None) for shift in (0, 1))
    assert [view.viewer for view in views] == [0, 1, 2, 3] * 2
    for view, other in zip(views, swapped, strict=True):
        seen = ~np.isnan(view.targets[..., 0])
        assert seen.any()
        if view.viewer == 3:
            np.testing.assert_array_equal(view.pens > 0, seen)
            assert (view.pens != other.pens)[seen].all()
        else:
            assert not view.pens.any() and np.isnan(view.herders[:, 3]).all()
            for field in dataclasses.fields(view):
                np.testing.assert_equal(getattr(view, field.name), getattr(other, field.name))


def test_the_terms_show_every_pen_to_all_and_a_targets_own_to_the_drone():
    terms = {"pens": {"type": "PenBearings", "count": 3}, "marks": {"type": "TargetPens"}}
    stack = ss.Stack(terms=terms, frame="compass", claimed=0, nearest=1)
    envs, arrays = started(LONE | {"observation": stack})
    dog, drone = envs.step(np.zeros(envs.action_space.shape))[0]

    def directions(offsets):
        return offsets / np.linalg.norm(offsets, axis=-1, keepdims=True)

    to_pens = directions(CENTRES - arrays["dogs/x"][:, 0, 0])
    to_own = directions(CENTRES[arrays["sheep/pen"].item() - 1] - arrays["sheep/x"][:, 0, 0])
    np.testing.assert_allclose(dog[:9].reshape(3, 3)[:, :2], to_pens, atol=1e-5)
    np.testing.assert_allclose(drone[9:12], [1, *to_own], atol=1e-5)
    assert not dog[9:13].any()


@pytest.mark.parametrize(("kind", "seen_by"), [(ss.Assign, None), (ss.Scouting, "drone")])
def test_a_subclass_in_numpy_drives_to_the_same_pens(kind, seen_by):
    class Same(kind):
        def control(self, view):
            return super().control(view)

    short = {f"{PENS}.seen_by": seen_by, "task.horizon": 4}
    ours, theirs = ss.evaluate([kind(), Same()], "Scout-Easy-v0", 3, overrides=short).results
    np.testing.assert_allclose(ours.values("return"), theirs.values("return"))


def test_scouting_learns_the_true_pens_through_an_envs_actions():
    envs, arrays = started(STILL | {"populations.sheep.min_count": 2}, worlds=3)
    for _ in range(8):
        envs.step(envs.expert("scouting"))
    (told,) = (x for name, x in arrays.items() if "herder0" in name and name.endswith("told/pen"))
    np.testing.assert_array_equal(told, arrays["sheep/pen"])


@pytest.mark.slow
def test_a_deaf_dog_guesses_and_is_right_about_one_time_in_three():
    deaf = {"populations.sheep.count": 1, "task.messages.loss": 1}
    with ss.using_backend("cpu"):
        patient = {"type": "scouting", "patience": 20}
        guess, wait = ss.evaluate(
            ["scouting", patient], "Scout-Easy-v0", 300, overrides=deaf
        ).results
    assert guess.values("success").mean() == pytest.approx(1 / 3, abs=0.09)
    assert not wait.values("success").any()


@pytest.mark.parametrize(
    ("overrides", "policy", "message"),
    [
        ({f"{PENS}.seen_by": "sheep"}, "idle", "seen_by.*population of herders"),
        ({f"{PENS}.count": 1}, "idle", "count"),
        (
            {"environment.goals.more": {"region": ss.Circle(center=[0, 30], radius=2)}},
            "idle",
            "else",
        ),
        ({"task.unseen": "drones"}, "idle", "unseen.*drone"),
        ({"task.information": "shared"}, "idle", "unseen.*shared picture"),
        ({}, "strombom", "one flock"),
        ({"task.messages.size": 2}, "scouting", "size of 3"),
        ({f"{PENS}.seen_by": None}, "scouting", "seen_by"),
    ],
)
def test_what_cannot_work_is_refused(overrides, policy, message):
    with pytest.raises(ss.SwarmSimError, match=message):
        ss.evaluate(policy, "Scout-Easy-v0", 1, overrides=overrides)
