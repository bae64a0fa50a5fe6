"""The terms of the shaping, and the aids that a policy may have, against values found by hand."""

import math

import numpy as np
import pytest

import swarmsim as ss

OFF = {"type": "HerderReward", "progress": 0, "approach": 0, "together": 0}


def paid(herders, targets, actions=None, task="Gather-v0", **weights):
    """Each herder's reward for one step with no noise. Actions are in the world's frame."""
    groups = {"herders": herders, "targets": targets}
    placed = {
        name: {"count": len(x), "start": {"type": "Explicit", "positions": x}}
        for name, x in groups.items()
    }
    placed["targets"]["sigma"] = 0
    overrides = {"populations": placed, "reward": OFF | weights, "observation.type": "Positions"}
    if task == "Guard-v0":
        overrides["interactions.hunger"] = None
    envs = ss.SwarmVectorEnv(task, 1, overrides, per_herder=True, backend="python")
    envs.reset(seed=0)
    return envs.step(np.zeros((len(herders), 2)) if actions is None else np.array(actions))[1]


def test_chase_pays_for_closing_on_a_target_that_is_outside():
    assert paid([[20, 0]], [[10, 0]], [[-1, 0]], chase=2) == pytest.approx([2 * 8 * 0.05])
    assert paid([[20, 0]], [[10, 0]], [[0.5, 0]], chase=2) == pytest.approx([-2 * 4 * 0.05])
    assert paid([[20, 0]], [[4, 0]], [[-1, 0]], chase=2) == [0]


def test_station_pays_behind_a_target_and_for_waiting_at_the_goal():
    rewards = paid([[7, 0], [-6, 0]], [[3, 0]], station=1)
    assert rewards == pytest.approx([1 - 2.75 / 5, 1 - (1 + 0.6 * 1.25) / 5])


def test_harm_is_charged_to_a_herder_that_pushes_a_target_out():
    rewards = paid([[2, 0], [4.5, 0]], [[3, 0]], harm=1, task="Drive-v0")
    moved = 0.05 * 3 * ((2.5 - 1) - (2.5 - 1.5))
    assert rewards == pytest.approx([-(1 - (1 + moved) / 2.5), 0])


def test_shared_progress_is_split_over_the_team():
    push = 3 * (2.5 - 1) * 0.05
    rewards = paid([[11, 0], [-20, 0]], [[10, 0]], progress=1, shared=0.5)
    assert rewards == pytest.approx([0.75 * push, 0.25 * push])


def test_progress_from_a_zone_counts_most_near_it():
    push, gap = 3 * (2.5 - 1) * 0.05, 2
    expected = 2.5 * (math.exp(-gap / 2.5) - math.exp(-(gap + push) / 2.5))
    assert paid([[5, 0]], [[6, 0]], task="Guard-v0", progress=1) == pytest.approx([expected])


@pytest.mark.parametrize("safe", [False, True])
def test_a_safe_action_keeps_robots_apart(safe):
    def towards_each_other(observation):
        return np.tile([-1.0, 0], 4)  # the first axis points away from the goal

    overrides = {"action.safe": safe, "task.horizon": 150, "populations.targets.count": 1}
    scores = ss.evaluate(towards_each_other, "Robots-v0", 1, overrides=overrides, backend="python")
    assert scores.episodes[0]["failed"] != safe


def test_a_herder_that_sees_nothing_is_shown_a_lookout():
    blind = {"task.sensing_radius": 0.01, "observation": {"search": True}}
    env = ss.SwarmEnv("Drive-v0", blind, backend="python")
    seen = env.reset(seed=0)[0]
    before = env.simulator.herders.x[0].copy()
    lookout = env.snapshot()["observation/herder0/observation/search/lookout"][:, 0, 0]
    assert seen[4] == pytest.approx(2.5 / (2.5 + 15)) and seen[2:4] == pytest.approx(seen[6:8])
    env.step(seen[2:4])
    moved = env.simulator.herders.x[0] - before
    assert moved == pytest.approx(0.4 * (lookout - before) / math.dist(lookout, before), abs=1e-4)
