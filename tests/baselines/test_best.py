"""The shipped policies that go by the name `best`."""

from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.documents import builtin_tasks
from swarmsim.policies import loading

# Gather-v0, with every length four times as great.
LARGER = {
    "environment.goal_radius": 20,
    "populations.targets": {"sigma": 4, "start": {"radius": 100}},
    "populations.herders": {"max_speed": 32, "start": {"radius": 100}},
    "interactions.fear.range": 10,
}


def test_each_file_belongs_to_one_built_in_task_and_loads():
    tasks = [path.stem for path in loading.BEST_FOLDER.iterdir()]
    assert len(set(tasks)) == len(tasks) and set(tasks) <= set(builtin_tasks())
    assert all(ss.load_policy("best", task).name == "best" for task in tasks)


def test_with_no_file_it_is_the_pretrained_policy(monkeypatch):
    monkeypatch.setattr(loading, "BEST_FOLDER", Path())
    best, pretrained = (ss.load_policy(name, "Sort-v0") for name in ("best", "pretrained"))
    np.testing.assert_equal(best.arrays(), pretrained.arrays())


def test_it_follows_the_units_of_a_task_that_extends_its_own():
    herders, targets = np.array([[12.0, 1], [-3, 7]]), np.random.default_rng(0).normal(9, 2, (5, 2))

    def commands(scale, overrides):
        robots = ss.deploy("best", "Gather-v0", overrides=overrides, backend="python")
        robots.reset()
        return robots.act(herders * scale, targets * scale) / scale

    np.testing.assert_allclose(commands(4, LARGER), commands(1, {}), atol=1e-6)


def test_so_does_the_base_of_a_residual(monkeypatch):
    network = ss.load_policy("pretrained", "Gather-v0")
    network.action = ss.Residual(base=ss.Lama(delta=1))
    network.save("Gather-v0.npz")
    monkeypatch.setattr(loading, "BEST_FOLDER", Path())
    best = ss.load_policy("best", ss.TaskConfig.load("Gather-v0", LARGER))
    assert best.action.base.delta == pytest.approx(4)


def test_a_file_of_that_name_comes_first():
    Path("best").mkdir()
    ss.load_policy("pretrained", "Drive-v0").save("best/best.npz")
    assert ss.load_policy("best", "Sort-v0").about["task"] == "Drive-v0"


def test_a_task_that_has_none_is_refused():
    with pytest.raises(ss.PolicyError, match="only built-in tasks have a best policy"):
        ss.load_policy("best", ss.TaskConfig.load("Gather-v0", {"pretrained": None}))
    with pytest.raises(ss.PolicyError, match="open task, which has no best policy"):
        ss.load_policy("best", "Scout-Easy-v0")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "episodes", "ratio"),
    [("Gather-v0", 1024, 0.97), ("Sort-v0", 256, 0.9), ("Crowd-v0", 64, 0.92)],
)
def test_it_beats_assign(task, episodes, ratio):
    base, best = ss.evaluate(["assign", "best"], task, episodes, split="validation").results
    assert best.summary["success_rate"]["value"] == 1
    assert best.summary["settling_steps"]["value"] < ratio * base.summary["settling_steps"]["value"]
