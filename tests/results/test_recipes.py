"""Each kind of task gets the recipe that the manual promises, in whatever units."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import swarmsim as ss
from swarmsim.config.yaml_io import read_yaml, to_yaml
from swarmsim.training.plan import Plan
from tests.helpers import TASKS, write
from tests.units import in_other_units

BRIEF = {"task": {"horizon": 4, "hold": 1}, "training": {"slots": 2, "validation": {"episodes": 1}}}


@pytest.fixture(autouse=True)
def uncompiled():
    with ss.using_backend("python"):
        yield


def recipe_of(task, overrides=None):
    return Plan.of(ss.TaskConfig.load(task, overrides)).recipe


def task_with(targets):
    """Its length is the range of the fear, unless the targets have one of their own."""
    fear = {"type": "HarmonicRepulsion", "target": "targets", "source": "herders", "range": 4}
    herders = {"type": "SimpleIntegrators", "max_speed": 8}
    return {"populations": {"targets": targets, "herders": herders}, "interactions": {"fear": fear}}


class Fish(ss.Couzin):
    pass


class Huddle(ss.Population):
    few: ss.Count = 2

    @ss.over("agents", nearest="few")
    def gather(self, agents, rate, i, j, w):
        rate.position[i, w] += agents.position[j, w] - agents.position[i, w]


@pytest.mark.parametrize(
    "kind", [ss.StrombomSheep, ss.KuboSheep, ss.JadhavSheep, ss.Vicsek, ss.Couzin, Fish, Huddle]
)
def test_every_flock_gets_the_recipe_of_a_flock(kind):
    shaping = recipe_of(task_with(kind(count=5))).shaping
    assert (shaping.core, shaping.focus, shaping.shared) == (0, 2, 1)
    assert shaping.standoff == (4 * kind().own_length if kind().own_length else 2)


def test_targets_that_ignore_each_other_do_not():
    shaping = recipe_of(task_with(ss.BrownianMotion(count=5))).shaping
    assert (shaping.core, shaping.focus, shaping.shared) == (0.5, 0, 0)


class Welfare(ss.HerderReward):
    stress: ss.NonNegative = 0.05
    focus: ss.NonNegative = 7


def test_a_subclass_of_the_shaping_keeps_the_default_weights_but_for_its_own():
    task = task_with(ss.StrombomSheep(count=5))
    own = {"type": f"{__name__}:Welfare", "core": 0.3}
    shaping = recipe_of(task | {"training": {"defaults": True, "shaping": own}}).shaping
    assert shaping.to_config() == recipe_of(task).shaping.to_config() | own | {
        "stress": 0.05,
        "focus": 7,
    }
    assert recipe_of(task | {"training": {"shaping": own}}).shaping.chase == 0
    assert len(recipe_of("Pen-v0", {"training.shaping": own}).mixture) == 2


def trained_on(task):
    """All that the learner meets, from a first few steps under the same random actions."""
    config = ss.TaskConfig.load(task)
    plan, seen = Plan.of(config), []
    recipe = plan.recipe
    for stage in *plan.curriculum, *plan.mixture:
        env = ss.make_vec_env(stage, 1, per_herder=True, seed=0)
        seen += [env.reset().ravel(), [stage.task.horizon, stage.task.hold or 0]]
        for actions in np.random.default_rng(0).uniform(-1, 1, (2, env.num_envs, 2)):
            seen += [each.ravel() for each in env.step(actions)[:2]]
    return np.concatenate([*seen, [recipe.steps, recipe.slots, *recipe.PPO.values()]])


QUICK = "Drive-v0", "Inertial-v0", "Pen-v0"


@pytest.mark.parametrize("inherited", [False, True])
@pytest.mark.parametrize(
    "task", [pytest.param(x, marks=[pytest.mark.slow] * (x not in QUICK)) for x in TASKS]
)
def test_a_recipe_is_the_same_in_other_units(task, inherited):
    def written_in(length, time):
        physics = in_other_units(task, length, time)
        # With keys of our own, the shaping is not dropped for the success rule beside it.
        recipe = {str(key): x for key, x in (ss.TaskConfig.load(task).training or {}).items()}
        return physics | {"training": recipe if inherited else None}

    expected = trained_on(written_in(1, 1))
    np.testing.assert_allclose(trained_on(written_in(1 / 64, 16)), expected, atol=1e-4)


def test_lengths_that_the_user_gives_are_not_rescaled():
    larger = {"interactions.fear.range": 25, "environment.goal_radius": 50}
    assert recipe_of("Drive-v0", larger).shaping.standoff == pytest.approx(8)
    assert recipe_of("Drive-v0", larger | {"training.shaping.standoff": 3}).shaping.standoff == 3


@pytest.mark.parametrize("task", QUICK)
def test_a_suite_freezes_the_recipe(task):
    frozen = json.loads(ss.write_suite(task, "s.json", validation=1, test=1).read_text())["task"]
    np.testing.assert_array_equal(trained_on(frozen), trained_on(task))


def test_a_suite_is_trained_on_by_its_own_recipe_in_python_and_by_the_command(cli):
    own = {"training.algorithm": "A2C", "training.layers": [8], "training.steps": 16}
    ss.write_suite({"extends": "Drive-v0"} | BRIEF, "s.json", validation=1, test=1, overrides=own)
    policy = ss.train("s.json", "a")
    assert cli("train", "s.json", "--out", "b", "--backend", "python")[0] == 0
    assert read_yaml("a/config.yaml") == read_yaml("b/config.yaml")
    assert read_yaml("a/config.yaml")["training"]["algorithm"] == "A2C"
    assert policy.layers[0].weight.shape[1] == 8
    with pytest.raises(ss.ConfigError, match="takes no overrides"):
        ss.train("s.json", "c", overrides={"task.hold": 2})


def test_a_suite_is_refused_for_a_bad_recipe_only_if_that_is_the_users():
    two = {"count": 2, "start": {"type": "Explicit", "positions": [[0, 30], [0, 31]]}}
    misfit = {"extends": "Pack-v0", "populations": {"targets": two}, "task": {"horizon": 2}}
    assert ss.evaluate("idle", ss.write_suite(misfit, "s.json"), 1).episodes[0]["length"] == 2
    with pytest.raises(ss.ConfigError, match="did you mean 'steps'"):
        ss.write_suite("Drive-v0", "t.json", overrides={"training.stepz": 1})


def test_a_suite_without_a_recipe_says_so():
    suite = Path(__file__).parents[1] / "release/0.1.0/suite.json"
    with pytest.warns(UserWarning, match="too old to hold a recipe"), pytest.raises(ss.OutputError):
        ss.train(suite, write("file", ""))


def test_a_run_from_when_defaults_were_absolute_is_resumed_with_those():
    task = in_other_units("Obstacle-v0", 10, 1) | BRIEF | {"observation": {"type": "Positions"}}
    absolute = {
        "environment.obstacle_range": 3,
        "reward.progress": 1,
        "observation.speed": 1,
        "training.shaping": {"type": "HerderReward", "chase": 0.125},
    }
    ss.train(task, "run", steps=64, overrides=absolute)
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    about = json.loads(Path("run/run.json").read_text())
    with pytest.raises(ss.ConfigError, match="differs"):
        ss.train(task, "run", steps=128, resume=True)
    del about["files"], stored["observation"]["speed"], stored["task"]["time_scale"]
    (
        write("run/run.json", json.dumps(about | {"format_version": 1})),
        write("run/config.yaml", to_yaml(stored | {"format_version": 1})),
    )
    for steps in 128, 192:
        ss.train(task, "run", steps=steps, resume=True)
    now = read_yaml("run/config.yaml")
    assert now["observation"]["speed"] == 1 and now["training"]["steps"] == 192
    assert all(now[name] == stored[name] for name in ("environment", "reward", "populations"))
    assert now["training"]["shaping"] == stored["training"]["shaping"]
    with pytest.raises(ss.ConfigError, match=r"reward\.progress: differs"):
        ss.train(task, "run", steps=256, resume=True, overrides={"reward.progress": 2})


@pytest.mark.parametrize("key", ["policy", "policy_kwargs"])
def test_an_argument_that_the_recipe_sets_is_refused_with_what_to_do(key):
    with pytest.raises(ss.ConfigError, match=r"the recipe sets this itself; set training\.layers"):
        ss.train("Drive-v0", "run", overrides={f"training.PPO.{key}": "mine"})


@pytest.mark.parametrize("task", TASKS)
def test_a_recipe_is_resolved_without_a_simulator(task, monkeypatch):
    monkeypatch.setattr(ss.Simulator, "__init__", None)
    assert Plan.of(ss.TaskConfig.load(task)).curriculum[-1].task.hold is None


def test_the_speed_of_a_users_herders_is_their_input_limit():
    class Slow(ss.SimpleIntegrators):
        def input_limit(self):
            return 2.0

    task = task_with(ss.BrownianMotion(count=5))
    hooked, plain = (
        recipe_of(task, {"populations.herders": herders})
        for herders in (Slow(max_speed=8), ss.SimpleIntegrators(max_speed=2))
    )
    # 4 units at a speed of 2 take 40 steps of 0.05. In training, each action is held for 6.
    assert hooked.PPO["gamma"] == plain.PPO["gamma"] == pytest.approx(1 - 6 / (8 * 40))


def test_goals_replace_the_disc_of_an_earlier_layer_only():
    goals = {"yard": {"type": "Reach", "region": {"type": "Circle", "center": [0, 0], "radius": 3}}}
    smaller = ss.TaskConfig.load("Gather-v0", {"environment": {"goal_radius": 2}})
    assert ss.TaskConfig.load(smaller, {"environment": {"goals": goals}}).environment.goals
    with pytest.raises(ss.ConfigError, match="goal_radius"):
        ss.TaskConfig.load("Gather-v0", {"environment": {"goal_radius": 2, "goals": goals}})


def test_scores_say_that_none_can_succeed_without_a_hold():
    with pytest.warns(UserWarning, match="no episode can succeed"):
        scores = ss.evaluate(
            "idle", "Drive-v0", 1, overrides={"task": {"horizon": 2, "hold": None}}
        )
    assert "none can succeed, since the hold is null" in str(scores)
