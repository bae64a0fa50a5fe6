"""Which checkpoint is kept, what a run says of itself, and how training seeds are compared."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.trials import plan_trials
from swarmsim.training.diagnosis import diagnose
from tests.helpers import write

BY_SUCCESS = "success_rate", "settling_steps"


def best_of(policies, task, overrides, metric=BY_SUCCESS, episodes=32):
    evaluator = ss.Evaluator(task, episodes=episodes, metric=metric, overrides=overrides)
    for step, policy in enumerate(policies):
        evaluator.record(step, policy)
    return evaluator


@pytest.mark.parametrize(
    "horizon",
    [250, 12],  # in which lama captures some targets, or only comes nearer to them
)
def test_with_no_success_the_best_is_the_one_that_came_nearest(horizon):
    far = {"type": "Ring", "inner": 12, "outer": 15}
    hard = {"task.horizon": horizon, "task.hold": horizon, "populations.targets.start": far}
    evaluator = best_of(["idle", "lama", "idle"], "Gather-v0", hard)
    assert not any(each.summary["success_rate"]["value"] for each in evaluator.history)
    assert [each.is_best for each in evaluator.history] == [True, True, False]


class Never(ss.SuccessRule):
    def is_met(self, view):
        return np.zeros(len(view.targets), bool)


def test_under_a_rule_that_is_never_met_and_says_nothing_of_nearness_it_is_the_last():
    rule = {"task.success": Never(), "task.horizon": 12, "task.hold": 1}
    with ss.using_backend("python"):
        assert best_of(["lama", "idle"], "Drive-v0", rule, episodes=1).best.step == 1


def timid(alpha):
    return {"type": "lama", "alpha": alpha}


@pytest.mark.parametrize(
    ("policy", "task", "changes", "verdict"),
    [
        ("lama", "Drive-v0", {}, None),
        ("pretrained", "Drive-v0", {}, None),
        (timid(1), "Drive-v0", {"task.horizon": 600}, "far below lama, with success"),
        (timid(1), "Drive-v0", {"task.horizon": 8000}, "far below lama, with settling steps"),
        (timid(1), "Gather-v0", {"task.horizon": 800, "task.hold": 800}, "fraction captured"),
    ],
)
def test_a_policy_far_below_the_heuristic_is_told_so(policy, task, changes, verdict):
    said = diagnose(best_of([policy], task, changes))
    assert said is None if verdict is None else verdict in said


@pytest.mark.slow
def test_a_sweeps_training_seeds_meet_the_same_episodes_and_its_runs_speak_up(cli):
    sweep = "sweep: {policies: [lama, train], seeds: [3, 4], episodes: 5}"
    recipe = "training: {steps: 512, slots: 4, validation: {episodes: 8, every: 256}}"
    file = write("s.yaml", f"extends: Drive-v0\n{recipe}\n{sweep}")
    status, out, err = cli("sweep", file, "--out", "out", "--workers", 1)
    assert status == 0 and "over the training seeds" in out
    assert err.count("This run is no better than idle") == 2
    assert "train, seed 3: This run" in err
    with Path("out/results.csv").open() as table:
        rows = list(csv.DictReader(table))
    runs = [f"out/trials/{row['trial']}" for row in rows[2:]]
    assert [ss.load_policy(run).about["seed"] for run in runs] == [3, 4]
    direct = [
        each.values("return").mean() for each in ss.evaluate(["lama", *runs], file, 5).results
    ]
    np.testing.assert_allclose([float(row["return"]) for row in rows], [direct[0], *direct])
    assert f"{np.mean(direct[1:]):.1f} [" in out and direct[1] != direct[2]
    html = ss.write_report("out").read_text()
    assert "All met the same episodes" in html and "no better than idle" in html
    assert Path("out/figures/learning-curves.png").exists()
    assert "no better than idle" in json.loads(Path(runs[0], "run.json").read_text())["shortfall"]


def test_the_seeds_pick_the_episodes_of_a_sweep_that_does_not_train():
    def episode_seeds(**sweep):
        config = ss.TaskConfig.load("Drive-v0", {"sweep": sweep | {"seeds": [3, 4]}})
        return [trial.episode_seed for trial in plan_trials(config)]

    assert episode_seeds() == [3, 4]
    assert episode_seeds(policies={"ours": "train"}, episode_seed=7) == [7, 7]
    with pytest.raises(ss.ConfigError, match="is for a sweep that trains"):
        episode_seeds(episode_seed=7)


def test_a_stored_sweep_whose_seeds_met_other_episodes_is_not_pooled():
    stored = Path(shutil.copytree(Path(__file__).parents[1] / "release/0.1.0/sweep", "old"))
    content = json.loads((stored / "sweep.json").read_text())
    content["rows"] += [row | {"labels": row["labels"] | {"seed": 1}} for row in content["rows"]]
    write(stored / "sweep.json", json.dumps(content))
    html = ss.write_report(stored).read_text()
    assert "Each seed met other episodes" in html and "training seeds" not in html


def test_a_short_path_is_not_shown_as_none():
    shown = [
        METRICS["path_length"].show({"value": x, "low": None, "high": None})
        for x in (0, 0.025, 7.2)
    ]
    assert shown == ["0", "0.025", "7"]


@pytest.mark.usefixtures("either_backend")
def test_a_turn_rate_is_no_effort():
    robot = {"type": "Unicycles", "count": 1, "max_speed": 2}
    task = {"populations.herders": robot, "action": {"type": "SpeedAndTurn"}}
    brief = task | {"task.horizon": 20, "task.hold": 20}
    turning, driving = (
        ss.evaluate(lambda _, a=action: a, "Drive-v0", 1, overrides=brief).episodes[0]
        for action in ([0, 1], [1, 1])
    )
    assert turning["control_effort"] == 0
    assert driving["control_effort"] == pytest.approx(2**2 * 20 * 0.05)


class Wage(ss.Reward):
    per_herder = True

    def compute(self, view):
        return np.ones(view.herders.shape[:2])


@pytest.mark.parametrize("role", ["herders", "targets"])
@pytest.mark.parametrize(
    ("ids", "gap"), [(1, range(11, 30)), ([1, 2], range(11, 30)), (1, range(30))]
)
def test_an_agent_that_drops_out_spoils_no_score(role, ids, gap):
    rows = (f"{k / 20},{i},{7 + i},0" for k in range(60) for i in (1, 2) if i == 2 or k not in gap)
    tracks = str(write("gps.csv", "\n".join(["t,id,x,y", *rows])))
    task = {f"populations.{role}": {"type": "Recorded", "tracks": tracks, "ids": ids}}
    task |= {"task.horizon": 40, "task.hold": 40}
    result = ss.evaluate("idle", "Drive-v0", 2, overrides=task, backend="python")
    assert all(np.isfinite(value or 0) for row in result.episodes for value in row.values())
    assert result.summary["path_length"]["value"] == 0
    if ids == [1, 2]:  # those who are present each earn 1 on each step
        paid = ss.evaluate(
            "idle", "Drive-v0", 1, overrides=task | {"reward": Wage()}, backend="python"
        )
        assert paid.episodes[0]["return"] == 40


def test_spare_worlds_that_fill_a_tile_change_no_episode():
    brief = {"task.horizon": 3, "task.hold": 1}
    filled, exact = (
        ss.evaluate("lama", "Gather-v0", 100, overrides=brief, backend="cpu", batch_size=size)
        for size in (None, 100)
    )
    assert len(filled.episodes) == 100 and filled.episodes == exact.episodes
