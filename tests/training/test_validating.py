"""The episodes on which a run is validated, and its verdict under a reward of the user's own."""

import json
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.training.diagnosis import diagnose
from tests.results.test_verdicts import best_of

BRIEF = {"task.horizon": 4, "task.hold": 2, "training.slots": 2, "training.layers": [4]}
BRIEF |= {"training.PPO": {"n_steps": 4, "batch_size": 8}, "training.validation.episodes": 3}


@pytest.fixture(autouse=True)
def _in_python():
    with ss.using_backend("python"):
        yield


class Moving(ss.Reward):
    """Idle herders earn exactly nothing, in every episode."""

    def compute(self, view):
        return np.linalg.norm(view.herders - view.previous.herders, axis=-1).sum(axis=1)


class MovingFromAfar(Moving):
    """The start counts for a few times as much as the policy does."""

    def compute(self, view):
        return super().compute(view) + np.linalg.norm(view.targets, axis=-1).sum(axis=1) / 5


@pytest.mark.parametrize("reward", [Moving, MovingFromAfar])
@pytest.mark.parametrize(("policy", "is_idle"), [("lama", False), ("idle", True)])
def test_only_a_run_that_earns_no_more_than_idle_is_told_so(reward, policy, is_idle):
    changes = {"reward": reward(), "task.hold": None, "task.horizon": 3}
    said = diagnose(best_of([policy], "Drive-v0", changes, metric="return", episodes=8))
    assert ("no better than idle" in (said or "")) == is_idle


def last_returns(run):
    return json.loads(Path(run, "history.json").read_text())["evaluations"][-1]["rewards"]


def returns_on(task, run):
    scored = ss.evaluate(f"{run}/final.npz", task, 3, split="validation")
    return scored.results[0].values("return").tolist()


def test_a_run_on_a_suite_is_validated_on_the_suites_episodes():
    config = ss.TaskConfig.load("Drive-v0", BRIEF)
    suite = ss.write_suite(config, "suite.json", seed=7, validation=3, test=1)
    ss.train(suite, "run", steps=8)
    assert last_returns("run") == returns_on(suite, "run") != returns_on(config, "run")
    for steps, task in (16, suite), (24, "run/config.yaml"):
        ss.train(task, "run", steps=steps, resume=True)
        assert last_returns("run") == returns_on(suite, "run")


def test_a_run_that_began_on_other_episodes_keeps_to_them():
    config = ss.TaskConfig.load("Drive-v0", BRIEF)
    suite = ss.write_suite(config, "suite.json", seed=7, validation=3, test=1)
    ss.train(config, "run", steps=8)
    ss.train(suite, "run", steps=16, resume=True)
    assert last_returns("run") == returns_on(config, "run")
