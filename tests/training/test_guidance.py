"""What the default recipe adds for a task of the user's own, and the terms that warn of failure."""

from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.documents import builtin_tasks
from swarmsim.training.plan import Plan, resolve_recipe

UNTUNED = Path(__file__).parents[2] / "configs" / "untuned"
CLIFF, LAB = UNTUNED / "cliff.yaml", UNTUNED / "lab.yaml"


@pytest.fixture(autouse=True)
def _in_python():
    with ss.using_backend("python"):
        yield


def plan_of(task, changes=None):
    return Plan.of(ss.TaskConfig.load(task, changes))


def placed(task, herders, targets, **changes):
    """An env whose targets stand still, and feel nothing."""
    for name, positions in ("herders", herders), ("targets", targets):
        start = {"type": "Explicit", "positions": positions}
        changes[f"populations.{name}"] = {"count": len(positions), "sigma": 0, "start": start}
    env = ss.SwarmEnv(
        task, {"interactions.fear.strength": 0, "task.observation_noise": 0} | changes
    )
    env.reset(seed=0)
    return env


def idle_reward(env):
    return env.step(np.zeros(env.action_space.shape))[1]


@pytest.mark.parametrize(("x", "cost"), [(-5, (3 / 4) ** 2), (-7, (1 / 4) ** 2), (-9, 0)])
def test_the_target_nearest_to_a_zone_costs_the_whole_team(x, cost):
    """The pond's edge is at -4. A herder may stand in it."""
    reward = {"type": "BrinkCost", "weight": 2, "margin": 4}
    env = placed(CLIFF, [[0, 1], [9, 9]], [[x, 0], [0, 8]], reward=reward)
    assert idle_reward(env) == pytest.approx(-2 * cost)


@pytest.mark.parametrize(
    ("herders", "cost"),
    [
        ([[-1, 0.9]], (1 - 0.045 / 0.11) ** 2),  # from the wall
        ([[0.165, 0]], 0.25),  # from the target
        ([[-1, 0], [-1, 0.165]], 0.25),  # from each other
        ([[-1, 0]], 0),
    ],
)
def test_a_near_miss_costs_by_the_least_gap(herders, cost):
    reward = {"type": "NearMissCost", "weight": 1, "margin": 2}
    assert idle_reward(placed(LAB, herders, [[0, 0]], reward=reward)) == pytest.approx(-cost)


@pytest.mark.parametrize("sparing", [False, True])
def test_a_sparing_herder_does_not_close_on_a_target_at_a_zones_edge(sparing):
    changes = {"action.sparing": sparing, "observation.frame": "compass"}
    env = placed(CLIFF, [[-7, 0]], [[-5, 0]], **changes)
    env.step(np.array([1.0, 0]))
    assert (env.simulator.herders.x[0, 2] > 0) != sparing


def test_built_in_recipes_get_no_guidance():
    assert all(ss.TaskConfig.load(x).training.get("defaults") is not None for x in builtin_tasks())
    recipe = plan_of(CLIFF, {"training.defaults": True}).recipe
    assert not (recipe.imitate or recipe.action or recipe.shaping.brink) and recipe.steps == 8e6


@pytest.mark.parametrize(
    ("changes", "copies"),
    [
        ({}, True),
        ({"training.network": "attention"}, True),
        ({"training.network": "recurrent"}, False),
        ({"training.control": "joint"}, False),
        ({"action.type": "TargetSelection"}, False),
        ({"training.imitate": None}, False),
        ({"task.heuristic": "guard"}, False),  # which refuses a task with a pen
    ],
)
def test_a_learner_that_can_copies_the_heuristic(changes, copies):
    assert bool(resolve_recipe(ss.TaskConfig.load(CLIFF, changes)).imitate) == copies


@pytest.mark.parametrize(
    ("lesson", "expert"),
    [({"steps": 5000}, "heuristic"), ({"steps": 5000, "expert": "lama"}, "lama")],
)
def test_the_length_of_the_lesson_leaves_the_teacher_as_it_is(lesson, expert):
    found = resolve_recipe(ss.TaskConfig.load(CLIFF, {"training.imitate": lesson})).imitate
    assert (found.expert, found.steps) == (expert, 5000)


def test_short_steps_are_lengthened_in_training_alone():
    """A herder needs 52.5 steps to cover the range of fear, and so about 7 of the longer ones."""
    plan = plan_of(LAB, {"task.action_delay": 17})
    trained, own = plan.curriculum[-1].scenario, plan.config.scenario
    assert trained.step_duration == pytest.approx(8 * own.step_duration)
    assert (trained.action_delay, own.action_delay) == (2, 17)
    assert plan_of(LAB, {"task.sensing_delay": 1}).curriculum[-1].integrator.substeps == 1


@pytest.mark.parametrize(
    "recipe",
    [
        {"overrides": {"integrator.control_period": None}},
        {"overrides": {"integrator": {"dt": 0.1}}},
        {"overrides": {"task.horizon": 900}},
        {"stages": [{"share": 0.5, "overrides": {"task": {"sensing_delay": 2}}}]},
    ],
)
def test_a_recipe_that_sets_the_timing_itself_means_the_tasks_own_steps(recipe):
    trained = plan_of(LAB, {"training": recipe}).curriculum[0]
    assert (trained.integrator.substeps, trained.task.action_delay) == (1, 3)


def test_a_run_from_before_zones_could_be_observed_is_started_from_without_them():
    Path("old").mkdir()
    Path("old/config.yaml").write_text("training: {observation: {type: Egocentric, routed: false}}")
    recipe = resolve_recipe(ss.TaskConfig.load(CLIFF, {"training.start_from": "old"}))
    assert not (recipe.observation.zones or recipe.observation.routed)


def test_only_targets_that_drift_are_paid_for_from_afar():
    assert plan_of(UNTUNED / "evader.yaml").recipe.shaping.reach > 50
    assert plan_of(CLIFF).recipe.shaping.reach is None


def test_a_guided_run_resumes_and_an_unguided_one_is_started_from():
    tiny = {"task": {"horizon": 4, "hold": 1}, "training.slots": 2, "training.layers": [4]}
    tiny |= {"training.PPO": {"n_steps": 4, "batch_size": 8}, "training.validation.episodes": 1}
    ss.train(CLIFF, "guided", steps=8, overrides=tiny)
    assert ss.train(CLIFF, "guided", steps=16, overrides=tiny, resume=True).action.sparing
    first = ss.train(CLIFF, "base", steps=8, overrides=tiny | {"training.defaults": True})
    second = ss.train(CLIFF, "next", steps=8, overrides=tiny | {"training.start_from": "base"})
    assert second.sizes == first.sizes
