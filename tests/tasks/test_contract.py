"""What every registered task promises."""

import copy
import pickle
import re
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import test_parallel_env as check_state

import swarmsim as ss
from tests.helpers import ROOT, TASKS, random_actions, rollout, slow_for

pytestmark = pytest.mark.parametrize("name", slow_for(TASKS, "Cluttered", "Farm", "Maze"))


def test_it_passes_both_env_checkers_without_warnings(name):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Gymnasium says so of any task that has a later version.
        warnings.filterwarnings("ignore", ".*is out of date")
        check_env(gym.make(f"swarmsim/{name}").unwrapped)
        check_for_sb3(gym.make(f"swarmsim/{name}"))


def test_it_passes_pettingzoos_tests(name):
    def make():
        return ss.parallel_env(name, {"task.horizon": 30})

    parallel_api_test(make(), num_cycles=50)
    parallel_seed_test(make, num_cycles=20)
    check_state(make())


def test_an_episode_is_the_same_alone_reused_and_in_a_batch(name):
    env, envs = ss.SwarmEnv(name), ss.SwarmVectorEnv(name, 75)
    actions = random_actions(env.action_space, 30)
    alone = rollout(env, actions, seed=70)
    rollout(env, actions, seed=1)
    np.testing.assert_array_equal(rollout(env, actions, seed=70), alone)
    for first_seed in 0, 65:  # in the batch's ragged end, and in a whole group
        slot, seen = 70 - first_seed, [envs.reset(seed=first_seed)[0][70 - first_seed]]
        for action in actions:
            observations, rewards, *_ = envs.step(np.tile(action, (75, 1)))
            seen.append(np.append(observations[slot], rewards[slot]))
        np.testing.assert_array_equal(np.concatenate(seen), alone)


@pytest.mark.parametrize("observation", ["Egocentric", "Positions"])
def test_observations_are_fresh_in_their_space_and_never_constant(name, observation):
    envs = ss.SwarmVectorEnv(name, 64, {"observation.type": observation})
    seen = [envs.reset(seed=0)[0]] + [
        envs.step(a)[0] for a in random_actions(envs.action_space, 20)
    ]
    assert all(each in envs.observation_space for each in seen)
    assert not np.shares_memory(seen[-1], seen[-2])
    # In a mixed team, a herder's kind is constant, and so is a heading that it lacks.
    constants = {"Egocentric": 4 * 2 + 2, "Positions": 2}[observation] * (name == "Robots-v0")
    # Where the goal is to be avoided, no herder's own targets have any way left to go.
    constants += 3 * ((name, observation) == ("Guard-v0", "Egocentric"))
    assert (np.ptp(np.concatenate(seen), axis=0) == 0).sum() == constants


def test_snapshots_pickles_and_copies_go_on_identically(name):
    env = ss.SwarmEnv(name, render_mode="rgb_array")
    actions = random_actions(env.action_space, 10)
    rollout(env, actions, seed=0)
    env.render()
    seen, snapshot, copies = (
        env.observe(),
        env.snapshot(),
        [copy.deepcopy(env), pickle.loads(pickle.dumps(env))],
    )
    expected, next_start = rollout(env, actions), env.reset()[0]
    np.testing.assert_array_equal(env.restore(snapshot), seen)
    for each in env, *copies:
        np.testing.assert_array_equal(rollout(each, actions), expected)
        np.testing.assert_array_equal(each.reset()[0], next_start)


def test_its_heuristic_succeeds_and_chance_does_not(name):
    assert ss.evaluate("heuristic", name, 64).summary["success_rate"]["value"] >= 0.8
    assert ss.evaluate("random", name, 16).summary["success_rate"]["value"] <= 0.25


def test_moving_a_target_outward_never_raises_the_reward(name):
    envs = ss.SwarmVectorEnv(name, 300)
    envs.reset(seed=0)
    reward, before = envs.config.reward, envs.batch.task.truth.view()
    targets = before.targets.copy()
    x = targets[:, 0, :2]
    if before.homeward is None:
        x += 2 * x / np.linalg.norm(x, axis=1, keepdims=True)
    else:
        x -= 0.05 * before.homeward[:, 0]
    rewards = reward.compute(replace(before, previous=before))
    moved = reward.compute(replace(before, targets=targets, previous=before))
    assert (moved <= rewards + 1e-12).all() and ((moved < rewards).any() or before.scenario.lasting)


def test_no_episode_starts_solved_or_failed(name):
    envs = ss.SwarmVectorEnv(name, 500)
    infos = envs.reset(seed=0)[1]
    assert not envs.step(np.zeros(envs.action_space.shape))[2].any() or name == "Obstacle-v0"
    assert infos["fraction_captured"].max() < 1 or name in ("Drive-v0", "Obstacle-v0", "Guard-v0")


def test_its_resolved_config_is_the_same_task(name):
    resolved = ss.TaskConfig.load(name).resolved()
    assert ss.TaskConfig.load(resolved).resolved() == resolved
    env = ss.SwarmEnv(name)
    actions = random_actions(env.action_space, 5)
    np.testing.assert_array_equal(
        rollout(ss.SwarmEnv(resolved), actions, 0), rollout(env, actions, 0)
    )


def test_the_manual_gives_its_observations_size(name):
    lines = (ROOT / "docs" / "tasks.md").read_text(encoding="utf-8").splitlines()
    cell = next(line for line in lines if re.match(rf"\| [\w, -]*{name}[\w, -]* \|", line)).split(
        " | "
    )[2]
    envs = ss.SwarmVectorEnv(name, per_herder=True, backend="python")
    assert envs.single_observation_space.shape == (int(re.match(r"\d+", cell)[0]),)
