"""The terms that need no heuristic, against geometry in NumPy, and the recipes that use them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.training.aids import aids_of
from swarmsim.training.plan import Plan

RECIPES = Path(__file__).parents[2] / "configs" / "unaided"
FAR = 15
DISTANCES = {"type": "Stack", "claimed": 0, "terms": {"a": {"type": "TargetDistances"}}}
few_seeds = settings(max_examples=4, deadline=None, derandomize=True)


def begun(task, overrides, seed):
    """The rows, and the places of the herders and of the targets as complex numbers."""
    env = ss.SwarmEnv(task, overrides, backend="python")
    rows = env.reset(seed=seed)[0].reshape(env.simulator.herders.count, -1)
    truth = env.batch.task.truth
    return rows, *([1, 1j] @ group.coordinates[..., 0] for group in (truth.herders, truth.targets))


def distances_of(i, h, herders, targets):
    if i is None:
        return [0, 0, 0]
    gaps = abs(herders - targets[i])
    lengths = np.array([gaps[h], np.delete(gaps, h).min(), abs(targets[i])])
    return (lengths - FAR) / (lengths + FAR)


@few_seeds
@given(st.integers(0, 1000))
def test_the_outermost_targets_are_listed_of_all_and_by_sector(seed):
    overrides = {"populations.targets.count": 20, "populations.herders.count": 3}
    overrides["observation"] = DISTANCES | {"outermost": 3, "sectors": [10, 60]}
    rows, herders, targets = begun("Gather-v0", overrides, seed)
    order = np.argsort(-abs(targets))
    for h, row in enumerate(rows):
        sector = np.digitize(np.angle(targets / herders[h], deg=True), [-60, -10, 0, 10, 60])
        listed = [*order[:3], *(next((i for i in order if sector[i] == n), None) for n in range(6))]
        expected = [distances_of(i, h, herders, targets) for i in listed]
        np.testing.assert_allclose(row, np.ravel(expected), atol=1e-5)


@pytest.mark.parametrize("information", ["local", "shared"])
def test_an_unseen_target_is_not_listed(information):
    overrides = {"task.sensing_radius": 15, "task.information": information}
    overrides |= {"observation": DISTANCES | {"outermost": 5}}
    rows, herders, targets = begun("Gather-v0", overrides, 0)
    seen = abs(herders[:, None] - targets) <= 15
    seen |= seen.any(axis=0) & (information == "shared")
    assert seen.any()
    assert not seen.all()
    assert (rows[:, ::3] != 0).sum(axis=1).tolist() == seen.sum(axis=1).tolist()


def test_the_frame_may_go_by_the_nearest_targets_goal():
    terms = {"a": {"type": "TargetBearings"}}
    observation = {"type": "Stack", "claimed": 0, "nearest": 1, "nearest_goal": True}
    overrides = {"observation": observation | {"terms": terms}}
    overrides["environment.goals.east.region"] = {"type": "Circle", "center": [18, 0], "radius": 6}
    rows, herders, targets = begun("Sort-v0", overrides, 0)
    nearest = abs(herders[:, None] - targets).argmin(axis=1)
    goals = np.where(nearest < 10, -18, 18)
    assert len(set(goals)) == 2
    angles = np.angle((targets[nearest] - herders) / (herders - goals))
    np.testing.assert_allclose(rows[:, :2] @ [1, 1j], np.exp(1j * angles), atol=1e-5)


@few_seeds
@given(st.integers(0, 1000), st.sampled_from([0, 3]))
def test_pressure_is_the_inward_movement_that_follows(seed, focus):
    close = {f"populations.{name}.start.radius": 4 for name in ("targets", "herders")}
    # The fear has strength 3 and range 2.5, and a step lasts 0.05.
    reward = {"type": "PressureReward", "weight": 3 * 2.5 * 0.05, "focus": focus}
    changes = {"populations.targets.sigma": 0, "populations.targets.count": 12, "reward": reward}
    env = ss.SwarmEnv("Gather-v0", close | changes, backend="python")
    env.reset(seed=seed)
    env.step(np.full(env.action_space.shape, 0.5))
    paid, before = env.batch.task.rewards[:, 0].sum(), env.simulator.targets.x.copy()
    env.step(np.zeros(env.action_space.shape))
    radii = np.linalg.norm(before, axis=1)
    inward = np.sum((before - env.simulator.targets.x) * before, axis=1) / radii
    assert paid == pytest.approx(inward @ (radii / radii.max()) ** focus)


@pytest.mark.parametrize(
    ("task", "overrides", "message"),
    [
        ("Gather-v0", {"observation": DISTANCES | {"sectors": [30, 10]}}, "sectors.*must rise"),
        ("Gather-v0", {"observation": DISTANCES | {"sectors": [180]}}, "below 180"),
        ("Gather-v0", {"observation": DISTANCES | {"nearest_goal": True}}, "a `nearest` target"),
        ("Guard-v0", {"reward": {"type": "PressureReward"}}, "needs a goal to reach"),
    ],
)
def test_what_cannot_work_is_refused(task, overrides, message):
    with pytest.raises(ss.ConfigError, match=message):
        ss.SwarmEnv(task, overrides, backend="python")


@pytest.mark.parametrize("name", ["Gather", "Sort", "Crowd"])
def test_the_recipes_have_no_teacher_and_no_claims(name):
    config = ss.TaskConfig.load(RECIPES / f"{name}.yaml")
    assert aids_of(config) == ["shaping"]
    assert config.resolved()["task"] == ss.TaskConfig.load(f"{name}-v0").resolved()["task"]
    for stage in Plan.of(config).curriculum:
        env = ss.SwarmEnv(stage, backend="python")
        modules = {each.kernel.__module__ for each in env.batch.stepping.stages}
        assert "swarmsim.tasks.observations.outermost" in modules
        assert not [x for x in modules if "controllers" in x or x.endswith(("claims", "teacher"))]
