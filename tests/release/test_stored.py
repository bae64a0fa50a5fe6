"""What the first release wrote opens whole, and its tasks still run as they did."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.yaml_io import read_yaml
from swarmsim.policies.loading import checkpoints
from tests.helpers import assert_holds, slow_for
from tests.release import record

STORED = Path(__file__).parent / "0.1.0"
RELEASED_TASKS = sorted({name.split("/")[0] for name in np.load(STORED / "rollouts.npz")})


def stored(name):
    return json.loads((STORED / name).read_text())


def copied(name):
    return Path(shutil.copytree(STORED / name, name))


def report(cli, folder):
    assert cli("report", copied(folder))[0] == 0
    return Path(folder, "report.html").read_text()


@pytest.mark.parametrize("task", RELEASED_TASKS)
def test_a_task_gives_its_recorded_rollout(task):
    recorded = np.load(STORED / "rollouts.npz")
    # The way round an obstacle is now the shortest one, in the `ways` and for lama.
    rerouted = {"Obstacle-v0": {"heuristic"}, "Cluttered-v0": {"heuristic", "pretrained"}}.get(
        task, ()
    )
    for name, array in record.rollout(task).items():
        expected = recorded[f"{task}/{name}"]
        if (task, name) == ("Cluttered-v0", "observations"):
            array, expected = (each.reshape(-1, 41)[:, :-4] for each in (array, expected))
        tolerance = 1e-5 if array.dtype == np.float32 else 1e-9
        np.testing.assert_allclose(array, expected, atol=tolerance, err_msg=name)
    # A network's float32 rounding is amplified by the feedback.
    for policy, tolerance in ("heuristic", 1e-6), ("pretrained", 1e-2):
        expected = recorded[f"{task}/{policy}"]
        if policy not in rerouted:
            source = STORED / policy / f"{task}.npz" if policy == "pretrained" else policy
            np.testing.assert_allclose(record.steered(task, source), expected, rtol=tolerance)


# The 95% intervals of the median settling steps that it published. Success was 100% on each.
PUBLISHED = {
    "Crowd-v0": (646, 654),
    "Drive-v0": (110, 119),
    "Flock-v0": (380, 384),
    "Gather-v0": (332, 346),
    "Inertial-v0": (266, 275),
    "Myopic-v0": (268, 280),
    "Obstacle-v0": (120, 127),
    "Tracking-v0": (375, 394),
}


@pytest.mark.parametrize(
    "task", slow_for(PUBLISHED, "Crowd", "Flock", "Myopic", "Obstacle", "Tracking")
)
def test_a_policy_keeps_its_score(task):
    low, high = PUBLISHED[task]
    summary = ss.evaluate(STORED / "pretrained" / f"{task}.npz", task, 1000).summary
    assert summary["success_rate"]["value"] >= 0.997
    assert low <= summary["settling_steps"]["value"] <= high


@pytest.mark.parametrize("name", ["resolved.yaml", "training/config.yaml"])
def test_a_config(cli, name):
    status, out, _ = cli("check", STORED / name)
    Path("now.yaml").write_text(out)
    assert status == 0
    assert_holds(read_yaml("now.yaml"), read_yaml(STORED / name))


def test_a_training_run_is_scored_reported_and_resumed(cli):
    history = stored("training/history.json")["evaluations"]
    assert "<video" in report(cli, "training")
    for entry, path in zip(history, checkpoints(Path("training")).values(), strict=True):
        scores = ss.evaluate(path, "training/config.yaml", 3, split="validation")
        assert_holds(scores.results[0].values("return").tolist(), entry["rewards"])
    for steps in 768, 1024:
        ss.train(STORED / "task.yaml", "training", steps=steps, resume=True)
    resumed = json.loads(Path("training/history.json").read_text())["evaluations"]
    assert_holds(resumed[:2], history)
    assert resumed[-1]["step"] == ss.load_policy("training/final.npz").about["steps"] == 1024


def test_a_run_can_be_started_from():
    still = {"training.start_from": STORED / "training", "training.PPO.learning_rate": 0}
    policy = ss.train(STORED / "task.yaml", "run", overrides=still)
    expected = np.load(STORED / "training/final.npz")["weight_0"]
    np.testing.assert_array_equal(policy.layers[0].weight, expected)


def test_a_saved_policy_and_the_sb3_model_that_it_came_from():
    arrays, x = np.load(STORED / "model.npz"), np.linspace(-1, 1, 6)
    hidden = np.tanh(x @ arrays["weight_0"] + arrays["bias_0"])
    expected = hidden @ arrays["weight_1"] + arrays["bias_1"]
    np.testing.assert_allclose(ss.load_policy(STORED / "model.npz")(x), expected, atol=1e-6)
    files = [STORED / "model.npz", STORED / "model.zip"]
    plain, zipped = ss.evaluate(files, "Drive-v0", 2, trust=True).results
    assert plain.episodes == zipped.episodes


def test_an_evaluation_and_a_suite(cli):
    lama, learned, _ = stored("evaluation/evaluation.json")["results"]
    again = ss.evaluate(["lama", STORED / "training"], STORED / "suite.json").results
    assert_holds(again[1].episodes, learned["episodes"])
    assert [row["seed"] for row in again[0].episodes] == [row["seed"] for row in lama["episodes"]]
    assert f"{lama['summary']['return']['value']:.1f} [" in report(cli, "evaluation")


def test_a_named_test(cli):
    html = report(cli, "test")
    for row in stored("test/test.json")["rows"]:
        assert row["case"] in html and f"{row['summary']['return']['value']:.1f} [" in html


def test_a_sweep_is_reported_and_run_again_with_nothing_lost(cli):
    html, rows = report(cli, "sweep"), stored("sweep/sweep.json")["rows"]
    assert all(f"{row['summary']['return']['value']:.1f} [" in html for row in rows)
    before = {path.read_bytes() for path in (STORED / "sweep").rglob("*.*")}
    only_lama = {"sweep.policies": ["lama"]}
    again = ss.run_sweep(STORED / "task.yaml", "sweep", workers=1, overrides=only_lama)["rows"]
    for now, then in zip(again, rows[::2], strict=True):  # lama's route is a little different
        assert now["summary"]["return"]["value"] == pytest.approx(
            then["summary"]["return"]["value"], rel=0.05
        )
    assert before <= {path.read_bytes() for path in Path("sweep").rglob("*.*")}


@pytest.mark.parametrize("format", [paths for _, paths in record.LOG_FORMATS])
def test_a_log(cli, format):
    with (STORED / "log-csv/trajectory.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["population"] == "targets"]
    targets = np.reshape([[float(row["x"]), float(row["y"])] for row in rows], (-1, 2, 2))
    run = ss.load_run(STORED / f"log-{format}")
    np.testing.assert_array_equal(run.trajectory["targets"], targets)
    np.testing.assert_allclose(run.metrics["max_distance"], np.hypot(*targets.T).max(axis=0))
    assert [scene.obstacles.shape for scene in run.scenes()] == [(1, 7)] * len(targets)
    assert "<video" in report(cli, f"log-{format}")
