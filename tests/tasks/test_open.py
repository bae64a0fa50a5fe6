"""What every open task promises."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import swarmsim as ss
from benchmarks.open.ablations import ABLATIONS
from swarmsim.config.documents import blocks_in, open_tasks
from swarmsim.training.aids import is_taught
from swarmsim.training.plan import Plan
from tests.helpers import ROOT, TASKS

pytestmark = pytest.mark.parametrize("name", open_tasks())

AIDS = "claimed", "routed", "ways", "search"


def test_it_is_listed_apart_with_an_ablation_and_no_shipped_policy(name):
    family, level, _ = name.split("-")
    assert name not in TASKS and level in ("Easy", "Hard") and ABLATIONS[family]
    assert gym.spec(f"swarmsim/{name}").kwargs == {"task": name}
    assert f"\n## {family}\n" in (ROOT / "docs" / "benchmark.md").read_text(encoding="utf-8")
    with pytest.raises(ss.PolicyError, match="open task"):
        ss.load_policy("pretrained", {"extends": name})


def test_it_is_local_with_no_aid_and_no_teacher(name):
    config = ss.TaskConfig.load(name)
    plan = Plan.of(config)
    assert config.description and config.training
    for each in config.for_split("test"), *plan.curriculum:
        assert each.task.information == "local"
        for block in blocks_in(each.observation.to_config()):
            assert not any(block.get(aid) for aid in AIDS)
        assert not is_taught(each.reward.in_units(each.scenario.units))


@pytest.mark.slow
def test_it_passes_the_env_checkers_and_gives_its_team_one_reward(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"swarmsim/{name}").unwrapped, skip_render_check=True)
    env = ss.parallel_env(name, {"task.horizon": 30})
    parallel_api_test(env, num_cycles=40)
    env.reset(seed=0)
    while env.agents:
        rewards = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[1]
        staying = [rewards[agent] for agent in env.agents or rewards]  # one that leaves earns 0
        assert np.ptp(staying) == 0


@pytest.mark.slow
def test_its_solver_succeeds_on_percepts_and_idling_does_not(name):
    solver, idle = ss.evaluate(["heuristic", "idle"], name, 16, local=True).results
    # A solver that wins 90% fails more than 4 of 16 episodes with a chance of 2%.
    assert solver.values("success").sum() >= 12 and idle.values("success").sum() <= 1
