import pickle
import re
import shutil

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.vec_env import VecNormalize

import swarmsim as ss
from swarmsim.config.documents import load_document
from swarmsim.policies.loading import PRETRAINED_FOLDER
from tests.helpers import ROOT, SHIPPED, slow_for

DISCRETE = {"action": {"type": "DiscreteVelocity"}}
BRIEF = {"task.horizon": 20}


@pytest.mark.parametrize(
    ("algorithm", "task", "overrides"),
    [
        *((name, "Gather-v0", {}) for name in ("PPO", "A2C", "SAC", "TD3")),
        ("DQN", "Drive-v0", DISCRETE),
        ("PPO", "Gather-v0", DISCRETE),
    ],
)
def test_a_saved_network_acts_as_its_sb3_model(algorithm, task, overrides):
    env = gym.make(f"swarmsim/{task}", overrides=overrides)
    small = {} if algorithm in ("PPO", "A2C") else {"buffer_size": 10}
    model = getattr(sb3, algorithm)("MlpPolicy", env, seed=0, **small)
    for parameter in model.policy.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    ss.load_policy(model).save("policy.npz")
    observations = np.random.default_rng(0).uniform(-1, 1, (200, *env.observation_space.shape))
    expected = model.predict(observations, deterministic=True)[0]
    np.testing.assert_allclose(ss.load_policy("policy.npz")(observations), expected, atol=2e-5)
    model.save("model.zip")
    zipped, plain = ss.evaluate(
        ["model.zip", "policy.npz"], task, 2, overrides=overrides | BRIEF, trust=True
    ).results
    assert zipped.episodes == plain.episodes


def test_sampling_and_normalised_models_are_repeatable_too():
    env = VecNormalize(ss.make_vec_env("Gather-v0", 2, per_herder=True))
    model = sb3.PPO("MlpPolicy", env, n_steps=32, seed=0).learn(128)
    rows = [
        ss.evaluate(model, "Gather-v0", 2, overrides=BRIEF, deterministic=each).episodes
        for each in (False, False, True)
    ]
    assert rows[0] == rows[1] != rows[2]
    env.obs_rms.mean += 1
    assert ss.evaluate(model, "Gather-v0", 2, overrides=BRIEF).episodes != rows[2]


def test_a_zip_needs_trust_and_a_misfit_is_explained(cli):
    sb3.PPO("MlpPolicy", gym.make("swarmsim/Drive-v0")).save("model.zip")
    status, _, message = cli("evaluate", "Drive-v0", "--policy", "model.zip")
    assert status == 2 and "--trust" in message
    status, _, message = cli("evaluate", "Gather-v0", "--policy", "model.zip", "--trust")
    assert (
        status == 2
        and "'model.zip' does not fit Gather-v0" in message
        and "6 observed numbers" in message
    )


def test_a_moved_run_folder_scores_the_same_and_unpickles_nothing(trained, monkeypatch):
    expected = ss.evaluate(trained, "Drive-v0", 10).episodes
    shutil.copytree(trained, "elsewhere")
    with monkeypatch.context() as patch:
        for name in "load", "loads":
            patch.setattr(pickle, name, None)
        policy = ss.load_policy("elsewhere")
    assert ss.evaluate(policy, "Drive-v0", 10).episodes == expected


def test_a_policy_brings_its_encoding_to_other_numbers_of_agents():
    larger = {
        "populations.herders.count": 4,
        "populations.targets.count": 8,
        "observation.type": "Positions",
    }
    assert (
        ss.evaluate("pretrained", "Gather-v0", 30, overrides=larger).summary["success_rate"][
            "value"
        ]
        > 0.8
    )


def test_a_damaged_policy_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes((PRETRAINED_FOLDER / "Drive-v0.npz").read_bytes()[:999])
    with pytest.raises(ss.SwarmSimError, match=r"cut\.npz: cannot read"):
        ss.load_policy("cut.npz")


@pytest.mark.parametrize(
    "name",
    slow_for(
        SHIPPED, "Cluttered", "Maze", "Pack", "Pen", "Course", "Flock", "Guard", "Crowd", "Farm"
    ),
)
def test_each_shipped_policy_earns_its_listed_score(name):
    assert (PRETRAINED_FOLDER / f"{name}.npz").stat().st_size < 500_000
    lines = (ROOT / "docs" / "leaderboard.md").read_text(encoding="utf-8").splitlines()
    cells = next(line for line in lines if line.startswith(f"| {name} | pretrained |")).split(" | ")
    summary = ss.evaluate("pretrained", name, 1000).summary
    listed = {"success_rate": float(cells[2].split("%")[0]) / 100}
    listed |= {} if name == "Guard-v0" else {"settling_steps": float(cells[3].split()[0])}
    for metric, value in listed.items():
        assert summary[metric]["low"] - 1e-9 <= value <= summary[metric]["high"] + 1e-9


@pytest.mark.parametrize("name", ["assign", "lama"])
def test_the_tuned_heuristics_of_the_headline_task_earn_their_listed_scores(name):
    page = (ROOT / "docs" / "leaderboard.md").read_text(encoding="utf-8")
    (steps,) = re.search(rf"Gather-v0 \| {name} tuned \|.*?\| (\d+)", page).groups()
    tuned = ROOT / "configs" / "tuned" / "Gather-v0" / f"{name}.json"
    settling = ss.evaluate(tuned, "Gather-v0", 1000).summary["settling_steps"]
    assert settling["low"] <= int(steps) <= settling["high"]
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert (f"in {steps} |" in readme) == (name == "assign")  # which is the better


def test_a_task_with_no_policy_of_its_own_gets_the_generalist():
    mine = load_document("Gather-v0") | {"pretrained": None}
    tenfold = {"environment.goal_radius": 50, "interactions.fear.range": 25}
    tenfold |= {"populations.targets": {"sigma": 10, "start": {"radius": 250}}}
    tenfold |= {"populations.herders": {"max_speed": 80, "start": {"radius": 250}}}
    own, general = ss.evaluate(["pretrained", "generalist"], mine, 32, overrides=tenfold).results
    assert own.episodes == general.episodes and own.summary["success_rate"]["value"] >= 0.9


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_policy_takes_its_tasks_own_observation(name):
    own = ss.SwarmEnv(name).batch.encoding.observation
    saved = ss.load_policy("pretrained", name).observation
    assert (
        saved.in_units(ss.TaskConfig.load("Gather-v0").scenario.units).to_config()
        == own.to_config()
    )
