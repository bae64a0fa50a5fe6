"""The fast PPO against Stable-Baselines3's own, and the default recipe."""

import copy
import re
from functools import partial

import numba
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

import swarmsim as ss
from swarmsim.engine.cpu.compiler import routine
from swarmsim.engine.cpu.products import multiply_add, padded
from swarmsim.evaluation.suites import Suite
from swarmsim.training.plan import Plan
from tests.helpers import random_actions

# Some episodes end by success within a rollout, and the others at the time limit.
BRIEF = {"task.horizon": 12, "task.hold": 1, "populations.targets.start.radius": 5.5}


def learned(algorithm, steps, normalised=False, overrides=(), callback=None, **settings):
    env = ss.make_vec_env("Gather-v0", 16, per_herder=True, overrides=BRIEF | dict(overrides))
    env = VecNormalize(env, norm_obs=False) if normalised else env
    settings = {"n_steps": 32, "batch_size": 256, "n_epochs": 3, "learning_rate": 2e-3} | settings
    return algorithm("MlpPolicy", env, seed=1, **settings).learn(steps, callback)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"normalised": True, "ent_coef": 0.02, "vf_coef": 0.3, "clip_range": 0.05},
        {"policy_kwargs": {"activation_fn": torch.nn.ReLU, "net_arch": {"pi": [20], "vf": []}}},
        {"normalize_advantage": False, "max_grad_norm": 10, "batch_size": 341},
        {"overrides": {"action": {"type": "DiscreteVelocity"}}},
        {"target_kl": 1e-4, "clip_range_vf": 0.1},
        {"use_sde": True},
    ],
    ids=str,
)
def test_a_rollout_and_an_update_equal_those_of_sb3(settings):
    ours, theirs = (learned(algorithm, 1024, **settings) for algorithm in (ss.PPO, sb3.PPO))
    assert theirs.rollout_buffer.episode_starts[1:].any()
    np.testing.assert_allclose(
        ours.rollout_buffer.rewards, theirs.rollout_buffer.rewards, atol=1e-4
    )
    for mine, other in zip(ours.policy.parameters(), theirs.policy.parameters(), strict=True):
        torch.testing.assert_close(mine, other, atol=2e-4, rtol=0)
    assert ours.logger.name_to_value == pytest.approx(
        theirs.logger.name_to_value, rel=1e-2, abs=2e-3
    )
    assert [x["l"] for x in ours.ep_info_buffer] == [x["l"] for x in theirs.ep_info_buffer]
    assert ours.ep_success_buffer == theirs.ep_success_buffer


def test_callbacks_see_and_edit_what_they_do_in_sb3_and_can_stop_it():
    class Watch(BaseCallback):
        def _on_training_start(self):
            self.ends = []

        def _on_step(self):
            self.ends += [info["episode"]["l"] for info in self.locals["infos"] if info]
            self.locals["rewards"][:] = 0
            return self.n_calls < 20

    watches = Watch(), Watch()
    ours, _ = (
        learned(x, 4096, callback=y) for x, y in zip((ss.PPO, sb3.PPO), watches, strict=True)
    )
    assert watches[0].ends == watches[1].ends != [] and ours.num_timesteps == 20 * 32
    assert not ours.rollout_buffer.rewards[:5].any()


def test_it_learns_on_any_env_and_sb3_loads_what_it_saves():
    model = ss.PPO("MlpPolicy", "Pendulum-v1", n_steps=64, seed=0).learn(64)
    stock = sb3.PPO("MlpPolicy", "Pendulum-v1", n_steps=64, seed=0).learn(64)
    model.save("model.zip")
    x = np.ones(3)
    for loaded in sb3.PPO.load("model.zip"), ss.PPO.load("model.zip"):
        np.testing.assert_allclose(
            loaded.predict(x, deterministic=True)[0],
            stock.predict(x, deterministic=True)[0],
            atol=1e-4,
        )


def drive(metre, second):
    start = {"type": "Disc", "radius": 15 * metre}
    fear = {"type": "HarmonicRepulsion", "target": "targets", "source": "herders"}
    return {
        "integrator": {"dt": 0.05 * second},
        "environment": {"goal_radius": 5 * metre},
        "populations": {
            "targets": {"type": "BrownianMotion", "sigma": metre / second**0.5, "start": start},
            "herders": {
                "type": "SimpleIntegrators",
                "max_speed": 8 * metre / second,
                "start": start,
            },
        },
        "interactions": {"fear": fear | {"strength": 3 / second, "range": 2.5 * metre}},
        "task": {"horizon": 600, "hold": 20},
    }


def test_the_default_recipe_sees_and_pays_the_same_in_any_units():
    outcomes = []
    for units in (1, 1), (1000, 0.01):
        config = ss.TaskConfig.load(drive(*units))
        plan = Plan.of(config)
        envs = ss.SwarmVectorEnv(plan.curriculum[-1], 8)
        envs.reset(seed=0)
        steps = [envs.step(each)[:2] for each in random_actions(envs.action_space, 60)]
        outcomes.append(
            np.append([np.column_stack(each) for each in steps], plan.recipe.PPO["gamma"])
        )
    np.testing.assert_allclose(*outcomes, atol=1e-3)


def test_the_default_recipe_learns_and_yields_to_what_is_given(capsys):
    task = drive(300, 7) | {"observation": {"nearest": 0}, "training": {"layers": [32, 32]}}
    policy = ss.train(task, "run", steps=4e5, overrides={"training.validation.episodes": 16})
    assert ss.evaluate(policy, task, 50).summary["success_rate"]["value"] >= 0.9
    assert policy.observation.nearest == 0 and policy.layers[0].weight.shape[1] == 32
    assert "no better" not in capsys.readouterr().err
    assert Plan.of(ss.TaskConfig.load(task, {"reward.progress": 2})).recipe.shaping is None


@pytest.mark.parametrize(("strength", "advice"), [(3, "more steps"), (0, "do the targets flee")])
def test_a_run_that_learns_nothing_says_so(strength, advice, capsys):
    hopeless = {"training.PPO.learning_rate": 1e-12, "interactions.fear.strength": strength}
    hopeless["training.imitate"] = None
    ss.train(drive(1, 1), "run", steps=1e3, overrides=hopeless | {"task.hold": 200})
    assert re.search(f"no better than idle.*{advice}", capsys.readouterr().err)


def test_imitation_alone_gives_a_herder():
    lesson = {"imitate": {"expert": {"type": "Lama"}, "steps": 80_000}, "PPO.learning_rate": 1e-9}
    settings = {f"training.{key}": value for key, value in lesson.items()}
    policy = ss.train("Drive-v0", "run", steps=4096, overrides=settings)
    assert ss.evaluate(policy, "Drive-v0", 50).summary["success_rate"]["value"] >= 0.9


@pytest.mark.parametrize("threads", [2, 4])
def test_threads_change_only_the_rounding(threads):
    alone, before = learned(ss.PPO, 1024, batch_size=512), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        shared, again = (learned(ss.PPO, 1024, batch_size=512) for _ in range(2))
    finally:
        torch.set_num_threads(before)
    for one, many, same in zip(
        *(x.policy.parameters() for x in (alone, shared, again)), strict=True
    ):
        torch.testing.assert_close(one, many, atol=1e-4, rtol=0)
        assert torch.equal(many, same)


def test_learning_goes_on_from_loaded_and_edited_weights_as_in_sb3():
    models = [learned(algorithm, 1024) for algorithm in (ss.PPO, sb3.PPO)]
    for model in models:
        model.set_parameters(copy.deepcopy(model.get_parameters()))
        model.policy.action_net.weight.data *= 3
        model.set_random_seed(5)
        model.learn(1024)
    for mine, other in zip(*(each.policy.parameters() for each in models), strict=True):
        torch.testing.assert_close(mine, other, atol=5e-4, rtol=0)


@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 70), st.booleans())
def test_the_small_product_is_numpys(rows, columns, depth, transposed):
    draw = partial(np.random.default_rng(rows).standard_normal, dtype=np.float32)
    a = draw((depth, padded(rows))).T if transposed else draw((padded(rows), depth))
    b, c = draw((depth, padded(columns))), draw((padded(rows), padded(columns)))
    expected = c + a @ b
    routine(multiply_add, *map(numba.typeof, (a[:rows], b, c, c)))(a[:rows], b, c, c)
    np.testing.assert_allclose(c[:rows], expected[:rows], atol=1e-4)


def test_a_mixture_trains_one_network_for_tasks_in_other_units():
    larger = {"interactions.fear.range": 5, "environment.goal_radius": 10}
    recipe = {"mixture": [{"overrides": larger}], "validation": {"episodes": 8}}
    policy = ss.train(drive(1, 1) | {"training": recipe}, "run", steps=5e5)
    assert policy.observation.near is None
    for task in drive(1, 1), drive(1000, 3):
        assert ss.evaluate(policy, task, 30).summary["success_rate"]["value"] >= 0.9
    with pytest.raises(ss.ConfigError, match=r"mixture.0.*obstacles"):
        ss.train(drive(1, 1) | {"training": {"mixture": [{"task": "Obstacle-v0"}]}}, "other")


def test_a_suite_trains_by_the_default_recipe():
    suite = Suite(ss.write_suite(drive(1, 1), "suite.json", validation=1, test=1))
    assert Plan.of(ss.TaskConfig.load(suite.config)).recipe.shaping.chase > 0


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("Pen-v0", {"reward": {"type": "ShepherdingReward"}}),
        ("Pen-v0", {"training.shaping": None}),
        ("Robots-v0", {"training.action.type": "SpeedAndTurn"}),
        ("Drive-v0", {"training": {"algorithm": "SAC", "shaping": {"type": "SuccessReward"}}}),
    ],
)
def test_a_builtin_recipe_makes_way_for_another_reward_or_action(task, changes):
    with ss.using_backend("python"):
        recipe = Plan.of(ss.TaskConfig.load(task, changes)).recipe
    assert not recipe.mixture and not getattr(recipe.action, "safe", False)
