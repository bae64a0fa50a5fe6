"""Several kinds in one role, and numbers that vary between episodes."""

import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import placed, random_actions

VARYING = {
    "populations": {
        "targets": {"count": 8, "min_count": 2},
        "herders": {"count": 3, "min_count": 1},
    }
}


def test_each_kind_has_its_own_dynamics_limit_and_fear():
    ewes, lambs = placed([1, 0]), placed([0, 1])
    dog, drone = placed([0, 0], max_speed=1), placed([9, 9], [7, 7], max_speed=3)
    fears = [ss.ConstantRepulsion(x, dog, range=2, strength=k) for x, k in ((ewes, 2), (lambs, 4))]
    sim = ss.GymSimulator(
        [ewes, lambs, dog, drone],
        fears,
        controlled=[dog, drone],
        targets=[ewes, lambs],
        backend="python",
    )
    sim.step([[10, 0], [0, 10], [-2, 0]])
    np.testing.assert_allclose(sim.herders.x, [[0.05, 0], [9, 9.15], [6.9, 7]])
    np.testing.assert_allclose(sim.targets.x, [[1.1, 0], [0, 1.2]])


def test_a_population_split_in_two_behaves_as_it_did_whole():
    def config(**groups):
        populations = {
            name: {
                "type": "SimpleIntegrators",
                "max_speed": 8,
                "count": len(rows),
                "start": {"type": "Explicit", "positions": rows},
            }
            for name, rows in groups.items()
        }
        dogs, sheep = ([name for name in groups if name[0] == first] for first in "ds")
        fear = {
            a + b: {"type": "HarmonicRepulsion", "target": a, "source": b}
            for a in sheep
            for b in dogs
        }
        return {
            "populations": populations,
            "interactions": fear,
            "task": {"herders": dogs, "targets": sheep},
        }

    sheep, dogs = [[9, 3], [-12, 1], [4, -15]], [[1, 1], [-5, 5]]
    whole, split = (
        config(s=sheep, d=dogs),
        config(s1=sheep[:1], s2=sheep[1:], d1=dogs[:1], d2=dogs[1:]),
    )
    a, b = (ss.evaluate("lama", each, 1).episodes[0] for each in (whole, split))
    assert a["success"] and a == pytest.approx(b)


def test_an_observation_tells_kinds_and_goals():
    only = {"claimed": 0, "nearest": 1, "fellows": 0, "herd": False}
    env = ss.SwarmEnv("Sort-v0", {"observation": only}, backend="python")
    env.reset(seed=0)
    named = env.simulator.named
    named["ewes"].x[0], named["lambs"].x[0] = (-18, 30), (18, -30)
    named["herders"].x[:2] = (-18, 32), (18, -32)
    first, second = env.observe().reshape(4, -1)[:2, 6:]
    np.testing.assert_allclose(first, [-1, 0, 1, 0], atol=1e-5)  # home is straight ahead; a ewe
    away = np.array([36, -32]) / np.hypot(36, 32)  # with no claim, the frame is the first goal's
    np.testing.assert_allclose(second, [away[1], away[0], 0, 1], atol=1e-5)
    kinds = ss.SwarmEnv("Robots-v0").reset(seed=0)[0].reshape(4, -1)[:, -4:-2]
    assert kinds.tolist() == [[1, 0]] * 3 + [[0, 1]]


@pytest.mark.parametrize("observation", ["Egocentric", "Positions"])
def test_absent_agents_take_no_part(observation):
    envs = ss.SwarmVectorEnv("Gather-v0", 256, VARYING | {"observation": {"type": observation}})
    envs.reset(seed=0)
    present = ~np.isnan(envs.simulator.targets.x[..., 0])
    assert set(present.sum(axis=1)) == set(range(2, 9))
    for action in random_actions(envs.action_space, 20):
        observations, rewards, _, _, infos = envs.step(action)
        assert observations in envs.observation_space and np.isfinite(rewards).all()
    x = envs.simulator.targets.x
    assert (present == ~np.isnan(x[..., 0])).all()
    inside = (np.linalg.norm(x, axis=-1) <= 5).sum(axis=1)
    np.testing.assert_allclose(infos["fraction_captured"], inside / present.sum(axis=1))


@pytest.mark.parametrize(("task", "most"), [("Gather-v0", 9), ("Flock-v0", 30)])
def test_an_episode_with_fewer_is_that_of_a_smaller_population(task, most):
    def config(count, **more):
        rows = np.random.default_rng(0).uniform(10, 20, (most, 2))[:count]
        start = {"type": "Explicit", "positions": rows}
        return ss.TaskConfig.load(
            task,
            {
                "populations.targets": {"count": count, "start": start, **more},
                "task": {"horizon": 15, "hold": 1},
            },
        )

    env = ss.SwarmEnv(config(most, min_count=3))
    row = ss.evaluate("heuristic", env.config, 1).episodes[0]
    env.reset(seed=row["seed"])
    count = np.isfinite(env.simulator.targets.x[:, 0]).sum()
    assert count < most and row == pytest.approx(
        ss.evaluate("heuristic", config(count), 1).episodes[0]
    )


def test_pettingzoo_lists_only_the_herders_that_take_part():
    env, numbers = ss.parallel_env("Gather-v0", VARYING), set()
    for seed in range(12):
        observations, _ = env.reset(seed=seed)
        rewards = env.step({agent: [0, 1] for agent in env.agents})[1]
        assert list(observations) == list(rewards) == env.agents
        numbers.add(len(env.agents))
    assert numbers == {1, 2, 3}


def test_heuristics_planners_and_shipped_policies_herd_varying_numbers():
    varying = VARYING | {"task": {"horizon": 6000, "hold": 1}}
    for result in ss.evaluate(["lama", "pretrained"], "Gather-v0", 32, overrides=varying).results:
        assert result.summary["success_rate"]["value"] >= 0.8
    short = VARYING | {"task": {"horizon": 3, "hold": 1}}
    assert np.isfinite(
        ss.evaluate("mppi", "Gather-v0", 4, overrides=short).summary["return"]["value"]
    )
