import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.policies.loading import checkpoints
from tests.helpers import SWARMSIM, wait_for

TINY = {
    "training.validation.episodes": 2,
    "training.validation.every": 300,
    "task.horizon": 30,
    "training.slots": 4,
}


def history(folder):
    return json.loads((Path(folder) / "history.json").read_text())["evaluations"]


def weights(folder):
    return np.concatenate(
        [layer.weight.ravel() for layer in ss.load_policy(f"{folder}/final.npz").layers]
    )


def test_learning_improves_and_the_folder_describes_itself(trained):
    assert ss.evaluate(trained, "Drive-v0", 100).summary["success_rate"]["value"] >= 0.9
    assert history(trained)[0]["mean"] < history(trained)[-1]["mean"]
    assert list(checkpoints(trained)) == [entry["step"] for entry in history(trained)]
    assert history(trained)[-1]["step"] <= 170_000
    expected = {
        "config.yaml",
        "run.json",
        "learning-curve.png",
        "best.npz",
        "final.npz",
        "tensorboard",
    }
    assert expected <= {path.name for path in trained.iterdir()}
    assert {"command", "versions", "seed"} <= json.loads((trained / "run.json").read_text()).keys()
    assert (
        ss.TaskConfig.load(trained / "config.yaml").resolved()
        == ss.TaskConfig.load("Drive-v0").resolved()
    )


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "SAC", "TD3", "DQN"])
def test_each_algorithm_trains_and_resumes(algorithm):
    quick = (
        {}
        if algorithm in ("PPO", "A2C")
        else {f"training.{algorithm}": {"learning_starts": 50, "batch_size": 16}}
    )
    overrides = TINY | quick | {"training.algorithm": algorithm}
    ss.train("Gather-v0", "run", steps=400, overrides=overrides)
    before = weights("run")
    policy = ss.train("Gather-v0", "run", steps=800, overrides=overrides, resume=True)
    assert 700 < history("run")[-1]["step"] <= 800
    assert 0 < np.abs(weights("run") - before).mean() < 0.3 * np.abs(before).mean()
    assert (
        ss.evaluate(policy, "Gather-v0", 1, overrides={"task.horizon": 5}).episodes[0]["length"]
        == 5
    )


def test_the_same_seed_gives_the_same_policy_and_seeds_get_an_interquartile_mean():
    for folder, seed in ("a", 0), ("b", 0), ("c", 1):
        ss.train(
            "Gather-v0",
            folder,
            seed=seed,
            steps=512,
            overrides=TINY | {"training.control": "joint"},
        )
    assert np.array_equal(weights("a"), weights("b")) and not np.array_equal(
        weights("a"), weights("c")
    )
    result = ss.evaluate(["lama", "a", "c"], "Gather-v0", 3, overrides={"task.horizon": 5})
    (group,) = result.across_seeds
    expected = np.mean([each.summary["return"]["value"] for each in result.results[1:]])
    assert group["policies"] == ["a", "c"] and group["summary"]["return"]["value"] == pytest.approx(
        expected
    )


def test_stages_run_in_turn_and_a_run_can_start_from_another(trained, monkeypatch):
    from swarmsim.envs.sb3 import SwarmVecEnv

    counts, step = [], SwarmVecEnv.step_whole
    monkeypatch.setattr(
        SwarmVecEnv,
        "step_whole",
        lambda self, actions: counts.append(self.simulator.targets.N) or step(self, actions),
    )
    stages = [{"share": 0.5, "overrides": {"populations.targets.count": 3}}]
    settings = {
        "training.stages": stages,
        "training.start_from": trained,
        "training.PPO.learning_rate": 0,
    }
    fixed = {"observation.claimed": 1, "observation.nearest": 0}
    ss.train("Drive-v0", "run", steps=512, overrides=TINY | settings | fixed)
    assert counts == [3] * 64 + [1] * 64
    np.testing.assert_array_equal(weights("run"), weights(trained))
    with pytest.raises(ss.ConfigError, match="activation: must be relu"):
        ss.train("Drive-v0", "other", overrides=settings | fixed | {"training.activation": "tanh"})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.PPO.n_stepz=3", "did you mean 'n_steps'"),
        ("training.PPO.gamma=high", "training.PPO.gamma"),
        ("training.algorithm=PPP", "training.algorithm"),
        ("training.overrides={task.hld: 1}", "did you mean 'hold'"),
        ("training.start_from=nowhere", "not a run folder"),
        ("training={algorithm: SAC, action: {type: DiscreteVelocity}}", "action spaces"),
    ],
)
def test_a_bad_recipe_is_refused_before_a_folder_is_made(cli, setting, message):
    status, _, err = cli("train", "Drive-v0", "--out", "run", "--set", setting)
    assert status == 2 and message in err and not Path("run").exists()


def test_an_existing_run_is_neither_overwritten_nor_resumed_with_another_config(cli, trained):
    before = {path: path.stat().st_mtime_ns for path in trained.rglob("[!.]*")}
    assert "not empty" in cli("train", "Drive-v0", "--out", trained)[2]
    assert (
        "task.hold: differs"
        in cli("train", "Drive-v0", "--out", trained, "--resume", "--set", "task.hold=3")[2]
    )
    assert cli("train", trained / "config.yaml", "--out", trained, "--resume")[0] == 0
    assert before == {path: path.stat().st_mtime_ns for path in trained.rglob("[!.]*")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_with_its_history_whole(cli, stop):
    command = [
        "train",
        "Drive-v0",
        "--out",
        "run",
        "--set",
        "training.validation={every: 8000, episodes: 2}",
    ]
    with subprocess.Popen(
        [*SWARMSIM, *command, "--seed", "3", "--steps", "1e5"], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: len(list(Path("run/checkpoints").glob("step*"))) >= 3)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    early = history("run")[:2]
    assert not Path("run/final.npz").exists()
    assert cli(*command, "--resume")[0] == 0
    steps = [entry["step"] for entry in history("run")]
    assert (
        history("run")[:2] == early
        and steps == list(checkpoints(Path("run")))
        and 90_000 < steps[-1] <= 100_000
    )
