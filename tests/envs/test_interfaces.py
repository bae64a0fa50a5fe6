import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import swarmsim as ss
from tests.helpers import random_actions, rollout

# Short episodes that end both ways, at different times.
BRIEF = {"task.horizon": 9, "task.hold": 3, "populations.targets.start.radius": 7}


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("seed", [3, [9, 8, 7, 6, 5, 4]])
def test_the_vector_env_matches_sync_vector_env(mode, seed):
    ours = gym.make_vec("swarmsim/Drive-v0", 6, overrides=BRIEF, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: ss.SwarmEnv("Drive-v0", BRIEF)] * 6, autoreset_mode=mode)
    assert type(ours) is ss.SwarmVectorEnv and ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    endings = np.zeros(2)
    for action in random_actions(ours.action_space, 40):
        outcome = ours.step(action)
        assert_same(outcome, theirs.step(action))
        endings += np.sum(outcome[2:4], axis=1)
        if mode is AutoresetMode.DISABLED and (ended := outcome[2] | outcome[3]).any():
            options = {"reset_mask": ended}
            assert_same(ours.reset(options=options), theirs.reset(options=dict(options)))
            assert "reset_mask" in options
    assert endings.all()


def test_a_longer_horizon_is_not_capped_and_a_step_limit_is_obeyed():
    assert gym.spec("swarmsim/Drive-v0").max_episode_steps is None
    envs = gym.make_vec("swarmsim/Gather-v0", 2, max_episode_steps=2)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 4)))[3].all() for _ in range(2)] == [False, True]


NOT_FINITE = [np.nan, 0, 0, 0], [0, 0, 0, np.inf], np.float32([0, np.nan, 0, 0])


@pytest.mark.parametrize("bad", [*NOT_FINITE, [0, 0], [[0, 0], [0, 0]], "up", None, 0.5])
def test_a_bad_action_raises_and_changes_nothing(bad):
    env, untouched = ss.SwarmEnv(), ss.SwarmEnv()
    env.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(ss.ActionError):
        env.step(bad)
    np.testing.assert_equal(env.snapshot(), untouched.snapshot())
    actions = random_actions(env.action_space, 3)
    np.testing.assert_array_equal(rollout(env, actions), rollout(untouched, actions))


def test_stepping_before_a_reset_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        ss.SwarmEnv().step(np.zeros(4))


def test_observations_belong_to_the_caller_and_a_partial_reset_keeps_the_others():
    envs = ss.SwarmVectorEnv("Gather-v0", 3)
    envs.reset(seed=0)
    given = envs.step(np.ones((3, 4), np.float32))[0]
    kept, given[:] = given.copy(), 7
    after = envs.reset(options={"reset_mask": np.array([False, True, False])})[0]
    envs.step(np.ones((3, 4), np.float32))
    np.testing.assert_array_equal(after[::2], kept[::2])
    assert (given == 7).all() and (after[1] != kept[1]).any()


def test_a_numpy_observation_is_fresh_on_each_step_too():
    class Own(ss.Observation):
        def compute(self, view):
            return view.herders[:, 0]

    envs = ss.SwarmVectorEnv("Drive-v0", 3, {"observation": Own()})
    seen = [envs.reset(seed=0)[0]] + [envs.step([[1, 0]] * 3)[0] for _ in range(2)]
    np.testing.assert_allclose(np.diff(seen, axis=0), np.tile([0.4, 0], (2, 3, 1)), atol=1e-5)


def test_a_vector_env_pickles_mid_episode():
    envs = ss.SwarmVectorEnv("Drive-v0", 5, BRIEF)
    actions = random_actions(envs.action_space, 12)
    envs.reset(seed=0)
    for action in actions:
        envs.step(action)
    np.testing.assert_array_equal(
        rollout(pickle.loads(pickle.dumps(envs)), actions), rollout(envs, actions)
    )


@pytest.mark.parametrize("per_herder", [False, True])
def test_the_sb3_env_matches_sb3s_own(per_herder):
    from stable_baselines3.common.vec_env import DummyVecEnv

    brief = BRIEF | {"populations.targets.count": 1}
    ours = ss.make_vec_env("Gather-v0", 4, per_herder=per_herder, seed=0, overrides=brief)
    theirs, share = DummyVecEnv([lambda: ss.SwarmEnv("Gather-v0", brief)] * 4), 1 + per_herder
    first = ours.reset()
    theirs._seeds = ours.simulator.state.seed.tolist()
    np.testing.assert_array_equal(first.reshape(4, -1), theirs.reset())
    outcomes = set()
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, 4, 4)):
        observations, rewards, dones, infos = ours.step(actions.reshape(4 * share, -1))
        expected = theirs.step(actions)
        assert_same((observations.reshape(4, -1), rewards[::share], dones[::share]), expected[:3])
        assert not np.shares_memory(observations, first)
        for world in np.flatnonzero(expected[2]):
            mine, info = infos[world * share : (world + 1) * share], expected[3][world]
            last = np.concatenate([each["terminal_observation"] for each in mine])
            np.testing.assert_array_equal(last, info["terminal_observation"])
            outcomes.add(outcome := (mine[-1]["TimeLimit.truncated"], mine[-1]["is_success"]))
            assert outcome == (info["TimeLimit.truncated"], info["is_success"])
    assert outcomes == {(True, False), (False, True)}


def test_sb3_seeds_zero_and_one_share_no_episodes():
    first, second = (ss.make_vec_env("Drive-v0", 50, seed=seed).reset() for seed in (0, 1))
    assert len(np.unique(np.vstack([first, second]), axis=0)) == 100


def test_pettingzoo_agents_share_the_joint_envs_episode():
    team, joint = ss.parallel_env("Gather-v0"), ss.SwarmEnv("Gather-v0")
    team.reset(seed=0), joint.reset(seed=0)
    observations, rewards, *_ = team.step({"herder_1": [0, 1], "herder_0": [1, 0]})
    observation, reward, *_ = joint.step([1, 0, 0, 1])
    np.testing.assert_array_equal(np.concatenate(list(observations.values())), observation)
    assert rewards == {"herder_0": reward, "herder_1": reward}
    np.testing.assert_allclose(team.state()[:4] * 25, joint.simulator.herders.x.ravel(), rtol=1e-6)
