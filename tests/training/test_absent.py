"""The slot of a herder that is absent earns nothing, says so, and teaches nothing."""

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecMonitor

import swarmsim as ss
from swarmsim.training import masking
from swarmsim.training.device import _scaling
from swarmsim.training.gaussian import minibatches
from swarmsim.training.mixture import Mixture
from swarmsim.training.scaling import RewardScaling
from tests.helpers import random_actions

TEAM = {"populations.herders": {"count": 3, "min_count": 1}, "task.horizon": 3, "task.hold": 3}
TEAM |= {"environment.goal_radius": 1}  # so that every step costs something


def team(**overrides):
    options = {"per_herder": True, "seed": 0, "backend": "python"}
    return ss.make_vec_env("Drive-v0", 3, overrides=TEAM | overrides, **options)


def is_blank(observations):
    """The reference: an absent herder's observation is all zeros, and no other is."""
    return ~np.asarray(observations).any(axis=-1)


@pytest.mark.parametrize("make", [team, lambda: Mixture([team(), team(**{"task.horizon": 4})])])
def test_sb3s_slots(make):
    env, seen = make(), set()
    observations = env.reset()
    for _ in range(7):
        absent = is_blank(observations)
        observations, rewards, dones, infos = env.step(np.ones((env.num_envs, 2)))
        assert [x.get("absent", False) for x in infos] == list(absent) == list(rewards == 0)
        assert ["episode" in x for x in infos] == list(dones & ~absent)
        assert ["terminal_observation" in x for x in infos] == list(dones)
        seen.add(absent.tobytes())
    assert len(seen) > 1


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("reward", ["ShepherdingReward", "HerderReward"])
def test_gymnasiums_slots(mode, reward, either_backend):
    overrides = TEAM | {"reward": {"type": reward}}
    envs = ss.SwarmVectorEnv("Drive-v0", 3, overrides, autoreset_mode=mode, per_herder=True)
    observations, infos = envs.reset(seed=0)
    assert list(infos["absent"]) == list(is_blank(observations)) and infos["absent"].any()
    for actions in random_actions(envs.action_space, 7):
        absent = is_blank(observations)
        observations, rewards, *_, infos = envs.step(actions)
        assert list(infos["absent"]) == list(is_blank(observations)) and infos["_absent"].all()
        assert not rewards[absent].any()
        assert list(infos.get("final_info", {"absent": absent})["absent"]) == list(absent)


def test_pettingzoo_lists_and_pays_the_same_herders():
    parallel = ss.parallel_env("Drive-v0", TEAM, backend="python")
    envs = ss.SwarmVectorEnv("Drive-v0", 1, TEAM, per_herder=True, backend="python")
    for seed in range(4):
        parallel.reset(seed=seed)
        present = ~envs.reset(seed=seed)[1]["absent"]
        rewards = parallel.step({agent: [1, 0] for agent in parallel.agents})[1]
        assert list(rewards.values()) == list(envs.step([[1, 0]] * 3)[1][present])


class Spoil(BaseCallback):
    """Puts NaN in all that a rollout has of absent herders."""

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        rollout = self.model.rollout_buffer
        absent = is_blank(rollout.observations)
        assert absent.any()
        for name in "observations", "actions", "log_probs", "values", "advantages", "returns":
            getattr(rollout, name)[absent] = np.nan


class ByHand(sb3.PPO):
    """The reference: SB3's own update, on its own minibatches less the blank rows."""

    def train(self):
        rollout, kind = self.rollout_buffer, type(self.rollout_buffer)
        whole = (
            each for _ in range(self.n_epochs) for each in [kind.get(rollout, self.batch_size)]
        )
        rollout.get = lambda _: (
            each._make(column[rows] for column in each)
            for each in next(whole)
            if (rows := each.observations.any(dim=1)).any()
        )
        super().train()


@pytest.mark.parametrize(
    ("wrapper", "settings"),
    [(None, {}), (None, {"batch_size": 2}), (None, {"target_kl": 1e9}), (VecMonitor, {})],
    ids=["fast", "some minibatches empty", "parent's update", "parent's rollout"],
)
@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_ppo_leaves_them_out_of_the_loss_and_the_log(wrapper, settings):
    settings = {"n_steps": 4, "batch_size": 12, "n_epochs": 2, "seed": 0} | settings
    settings["policy_kwargs"] = {"net_arch": [8, 8]}
    ours = ss.PPO("MlpPolicy", wrapper(team()) if wrapper else team(), **settings)
    ours.learn(72, Spoil())
    theirs = ByHand("MlpPolicy", team(), **settings).learn(72)
    for mine, other in zip(ours.policy.parameters(), theirs.policy.parameters(), strict=True):
        torch.testing.assert_close(mine, other, atol=1e-5, rtol=0)
    returns = [[each["r"] for each in x.ep_info_buffer] for x in (ours, theirs)]
    assert returns[0] == pytest.approx(returns[1], abs=1e-5) and all(returns[0])
    assert len(ours.ep_success_buffer) == len(returns[0]) < 18
    assert np.isfinite(list(ours.logger.name_to_value.values())).all()


@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 40), st.randoms())
def test_an_epoch_has_each_present_sample_once(steps, slots, batch_size, random):
    absent = np.array([[random.random() < 0.5 for _ in range(slots)] for _ in range(steps)])
    rows, edges = minibatches(absent, batch_size)
    assert sorted(rows) == list(np.flatnonzero(~absent))
    assert edges[0] == 0 and edges[-1] == len(rows)
    assert all(0 < size <= batch_size for size in np.diff(edges))


def test_a2c_leaves_them_out():
    model = masking.masked(sb3.A2C)("MlpPolicy", team(), n_steps=4, seed=0).learn(72, Spoil())
    assert all(each.isfinite().all() for each in model.policy.parameters())


@pytest.mark.parametrize("name", ["SAC", "TD3", "DQN"])
def test_a_replay_buffer_holds_only_herders_that_are_present(name):
    env = team(**{"action.type": "DiscreteVelocity" if name == "DQN" else "Velocity"})
    model = masking.masked(getattr(sb3, name))("MlpPolicy", env, buffer_size=72, seed=0).learn(72)
    replay = model.replay_buffer
    assert replay.full and env.absent().any()
    assert not is_blank(replay.observations).any() and replay.rewards.all()


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "SAC"])
def test_the_trainer_takes_algorithms_that_mask(algorithm):
    from swarmsim.training.algorithms import make_model
    from swarmsim.training.recipe import Recipe

    model = make_model(Recipe(algorithm=algorithm), team(), 0, lambda: 0, "cpu")
    assert isinstance(model, masking.Masking) and isinstance(model, getattr(sb3, algorithm))


def test_imitation_is_shown_none(monkeypatch):
    model, shown = ss.PPO("MlpPolicy", team(), seed=0), []
    distribution = model.policy.get_distribution

    def noting(observations):
        shown.extend(observations.numpy() if torch.is_grad_enabled() else ())
        return distribution(observations)

    monkeypatch.setattr(model.policy, "get_distribution", noting)
    ss.imitate(model, "lama", steps=1)
    assert 3 * 32 < len(shown) < 9 * 32 and not is_blank(shown).any()


@pytest.mark.parametrize("algorithm", [ss.PPO, sb3.A2C], ids=["fast", "stock"])
def test_rewards_are_scaled_by_the_herders_that_are_present(algorithm):
    class Noting(BaseCallback):
        def _on_step(self):
            present = ~masking.absent_in(self.locals["infos"])
            earned.extend(self.training_env.get_original_reward()[present])
            return True

    # With no discount, a return is one step's reward.
    env, earned = RewardScaling(Mixture([team(), team()]), gamma=0), []
    sizes = {"n_steps": 4} | ({"batch_size": 72} if algorithm is ss.PPO else {})
    algorithm("MlpPolicy", env, **sizes).learn(72, Noting())
    assert 0 < len(earned) < 72 and env.ret_rms.count == pytest.approx(len(earned), abs=1e-3)
    assert env.ret_rms.mean == pytest.approx(np.mean(earned), rel=1e-3)
    assert env.ret_rms.var == pytest.approx(np.var(earned), rel=1e-2, abs=1e-4)


def test_the_device_scales_them_alike():
    random, env = np.random.default_rng(0), RewardScaling(team(), gamma=0)
    rewards, absent = random.normal(3, 2, (5, 9)), random.random((5, 9)) < 0.4
    with _scaling(env, "cpu") as scaled:
        for step in zip(rewards * ~absent, absent & False, absent, strict=True):
            scaled(*map(torch.tensor, step))
    expected = rewards[~absent].mean(), rewards[~absent].var(), (~absent).sum()
    assert (env.ret_rms.mean, env.ret_rms.var, env.ret_rms.count) == pytest.approx(expected, 1e-3)
