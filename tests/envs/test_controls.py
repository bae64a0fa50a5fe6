"""Each library's own ways to steer an env take effect, or raise."""

import copy
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import random_actions, rollout


def first_observations(env):
    seen = env.reset()
    seen = seen[0] if isinstance(seen, tuple) else seen
    return np.array(list(seen.values()) if isinstance(seen, dict) else seen).tobytes()


@pytest.mark.parametrize(
    "make",
    [ss.SwarmEnv, ss.SwarmVectorEnv, ss.parallel_env, lambda: ss.make_vec_env("Gather-v0", 2)],
)
@pytest.mark.parametrize("was_reset", [False, True])
def test_copies_of_a_never_seeded_env_play_different_episodes(make, was_reset):
    env = make()
    if was_reset:
        env.reset()
    copies = [copy.deepcopy(env), copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    assert len(set(map(first_observations, copies))) == 4


@pytest.mark.parametrize("make", [ss.SwarmEnv, lambda: ss.SwarmVectorEnv(num_envs=3)])
def test_np_random_picks_the_episodes_until_a_seed_is_given(make):
    a, b, c = make(), make(), make()
    for env, seed in (a, 5), (b, 5), (c, 6):
        env.np_random = np.random.default_rng(seed)
    for _ in range(2):
        assert first_observations(a) == first_observations(b) != first_observations(c)
    a.reset(seed=1), c.reset(seed=1)
    assert first_observations(a) == first_observations(c)


def test_unknown_reset_options_are_refused():
    for env in ss.SwarmEnv(), ss.SwarmVectorEnv(), ss.parallel_env():
        with pytest.raises(ss.ConfigError, match="no option 'goal_radius'"):
            env.reset(options={"goal_radius": 9})
    with pytest.raises(ss.ConfigError, match="no option 'goal_radius'"):
        ss.make_vec_env("Drive-v0").set_options({"goal_radius": 9})


@pytest.mark.parametrize(("limit", "length"), [(2, 2), (9, 9), (-1, 5)])
def test_a_step_limit_shortens_or_lengthens_episodes(limit, length):
    brief = {"task.horizon": 5}
    envs = gym.make_vec("swarmsim/Gather-v0", 2, overrides=brief, max_episode_steps=limit)
    team = ss.parallel_env("Drive-v0", brief)
    team.max_cycles = length
    envs.reset(seed=0), team.reset(seed=0)
    expected = [False] * (length - 1) + [True]
    assert [envs.step(np.zeros((2, 4)))[3].all() for _ in expected] == expected
    assert [team.step({"herder_0": [0, 0]})[3]["herder_0"] for _ in expected] == expected


@pytest.mark.parametrize("make", [ss.SwarmEnv, ss.parallel_env])
def test_rllibs_env_config_holds_the_keywords(make):
    env = make({"task": "Drive-v0", "overrides": {"task.horizon": 9}})
    assert (env.simulator.targets.N, env.simulator.settings.horizon) == (1, 9)
    assert make({}).simulator.targets.N == 5
    with pytest.raises(ss.ConfigError, match="did you mean 'overrides'"):
        make({"overides": {}})


def test_one_snapshot_goes_into_every_slot_and_their_next_episodes_differ():
    env, envs = ss.SwarmEnv(), ss.SwarmVectorEnv(num_envs=4)
    actions = random_actions(env.action_space, 3)
    rollout(env, actions, seed=0)
    np.testing.assert_array_equal(envs.restore(env.snapshot()), [env.observe()] * 4)
    for action in actions:
        np.testing.assert_array_equal(envs.step([action] * 4)[0], [env.step(action)[0]] * 4)
    assert len(np.unique(envs.reset()[0], axis=0)) == 4


@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        ("Tracking-v0", {}),
        ("Gather-v0", {"populations.targets.sigma": 3}),
        ("Gather-v0", {"reward.progress": 2}),
    ],
)
def test_a_snapshot_of_another_task_is_refused(task, overrides):
    env, other = ss.SwarmEnv("Gather-v0"), ss.SwarmEnv(task, overrides)
    before = env.reset(seed=0)[0]
    other.reset(seed=1)
    with pytest.raises(ss.ConfigError, match="another task"):
        env.restore(other.snapshot())
    np.testing.assert_array_equal(env.observe(), before)


def test_sb3s_indices_pick_slots_or_are_refused():
    envs, alone = ss.make_vec_env("Gather-v0", 3, seed=0), ss.SwarmEnv("Gather-v0")
    before = envs.reset()
    ((observation, _),) = envs.env_method("reset", seed=7, indices=[1])
    np.testing.assert_array_equal(observation, alone.reset(seed=7)[0])
    np.testing.assert_array_equal(envs.env_method("observe"), [before[0], observation, before[2]])
    assert envs.env_method("scene", indices=1)[0].seed == 7
    envs.set_attr("render_mode", None)
    assert envs.simulator.render_mode is None
    for attempt in (
        lambda: envs.set_attr("goal_radius", 50),
        lambda: envs.set_attr("render_mode", None, indices=[0]),
        lambda: envs.env_method("step", np.zeros(4)),
        lambda: envs.env_method("close", indices=[0]),
        lambda: envs.get_attr("render_mode", indices=[3]),
        lambda: ss.make_vec_env("Gather-v0", 2, per_herder=True).env_method("reset", indices=[0]),
    ):
        with pytest.raises(ss.ConfigError):
            attempt()


def test_a_second_thread_in_an_env_is_refused():
    class Waiting(ss.Reward):
        def compute(self, view):
            inside.set()
            leave.wait(60)
            return np.zeros(1)

    inside, leave = threading.Event(), threading.Event()
    env = ss.SwarmEnv("Drive-v0", {"reward": Waiting()})
    env.reset(seed=0)
    (first := threading.Thread(target=env.step, args=([0, 0],))).start()
    assert inside.wait(60)
    for attempt in lambda: env.step([0, 0]), env.reset, env.snapshot, env.simulator.reset:
        with pytest.raises(ss.SwarmSimError, match="another thread"):
            attempt()
    leave.set()
    first.join()
    env.step([0, 0])
    assert env.simulator.steps == 2
