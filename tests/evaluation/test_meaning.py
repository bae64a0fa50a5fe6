"""A printed score means what it says."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.evaluation.figures import curves
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.sweep_figures import sweep_figures


def cell(path, row, column):
    with Path(path).open() as file:
        return list(csv.DictReader(file))[row][column]


def texts(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def test_a_median_cut_off_at_the_horizon_shows_as_that_everywhere(cli):
    result = ss.evaluate(["idle", "lama"], "Drive-v0", 20, overrides={"task.horizon": 700})
    result.save("out")
    line = next(line for line in str(result).splitlines() if line.startswith("settling"))
    assert line.split()[2:4] == [">", "700"] and line.count(">") == 1
    assert cell("out/summary.csv", 0, "settling_steps") == "> 700"
    stored = json.loads(Path("out/evaluation.json").read_text())
    assert stored["results"][0]["summary"]["settling_steps"]["censored"]["value"] == "> 700"
    assert set(stored["differences"][0]["summary"]["settling_steps"].values()) == {None}
    assert "> 700" in texts(curves("x", {"": [(1, result.summary)]}))
    assert "&gt; 700" in ss.write_report("out").read_text()


def test_a_sweep_shows_it_too():
    grid = {"task.horizon": [3, 4], "task.hold": [1, 2]}
    sweep = ss.run_sweep(
        {"extends": "Gather-v0", "sweep": {"grid": grid, "episodes": 6}}, "out", workers=1
    )
    assert cell("out/results.csv", 0, "settling_steps") == "> 3"
    assert all("> 4" in texts(figure) for *_, figure in sweep_figures(sweep))


def test_an_upper_bound_alone_may_be_cut_off():
    rows = [{"settling_steps": steps, "return": 0} for steps in [*range(1, 14), *[None] * 7]]
    metric = METRICS["settling_steps"]
    assert metric.show(metric.estimate(rows, 50)) == "10 [6, > 50]"


def test_no_interval_has_zero_width():
    result = ss.evaluate(["idle", "lama", "pretrained"], "Drive-v0", 30)
    summaries = [each.summary for each in result.results] + [
        d["summary"] for d in result.differences
    ]
    for name, estimate in (item for summary in summaries for item in summary.items()):
        assert estimate["high"] is None or estimate["low"] < estimate["high"]
        low, _, high = METRICS[name].show(estimate).partition("[")[2].rstrip("]").partition(", ")
        assert not low or low != high


def test_a_disqualified_planner_wins_no_metric():
    result = ss.evaluate(["lama", "mppi"], "Gather-v0", 20, budget=64)
    known = {name for name, each in result.results[1].summary.items() if each["value"] is not None}
    assert known == {
        "success_rate",
        "gathering_steps",
        "settling_steps",
        "model_calls",
        "over_budget_rate",
    }
    assert result.results[1].summary["gathering_steps"]["censored"]["value"] == "> 2000"
    differences = {name: each["value"] for name, each in result.differences[0]["summary"].items()}
    assert differences.pop("success_rate") < 0 and set(differences.values()) == {None}


def test_effort_and_path_count_every_substep():
    # The herder overshoots its station on every substep, so it ends each period where it began.
    overrides = {
        "integrator": {"dt": 0.05, "control_period": 0.1},
        "action": {"type": "TargetSelection", "driver": {"alpha": 40, "delta": 0}},
        "interactions.fear": None,
        "populations.targets": {"sigma": 0, "start": ss.Explicit(positions=[[10, 0]])},
        "populations.herders.start": ss.Explicit(positions=[[10.1, 0]]),
        "task.horizon": 5,
    }
    (row,) = ss.evaluate(lambda _: 0, "Drive-v0", 1, overrides=overrides).episodes
    assert (row["path_length"], row["control_effort"]) == pytest.approx(
        (10 * 0.2, 10 * 4**2 * 0.05)
    )


def test_a_target_that_starts_far_from_the_goal_is_not_lost():
    far = {"environment.goal_position": [80, 0], "task.horizon": 300}
    assert (
        ss.evaluate("lama", "Drive-v0", 20, overrides=far).summary["lost_target_rate"]["value"] == 0
    )
    fleeing = far | {"populations.targets.drift": [-5, 0]}
    assert (
        ss.evaluate("idle", "Drive-v0", 20, overrides=fleeing).summary["lost_target_rate"]["value"]
        == 1
    )


def test_options_that_would_be_ignored_take_effect_or_are_refused():
    suite = ss.evaluation.suites.Suite("Drive-v0")
    result = ss.evaluate("idle", suite, 1, 7, overrides={"task.horizon": 5})
    assert (result.seed, result.episodes[0]["length"]) == (7, 5)
    with pytest.raises(ss.PolicyError, match="can sample"):
        ss.evaluate("pretrained", "Drive-v0", 1, deterministic=False)


def test_an_evaluation_is_never_saved_over_another():
    for _ in range(2):
        ss.evaluate("lama", "Drive-v0", 3).save("out")
    before = Path("out/evaluation.json").read_bytes()
    with pytest.raises(ss.OutputError, match="holds other results"):
        ss.evaluate("idle", "Drive-v0", 3).save("out")
    assert Path("out/evaluation.json").read_bytes() == before


def test_a_saved_policy_refuses_another_observation_of_its_size():
    policy, other = (
        ss.load_policy("pretrained", "Gather-v0"),
        {"observation": {"claimed": 0, "nearest": 4}},
    )
    with pytest.raises(ss.PolicyError, match="trained on another observation"):
        ss.evaluate(lambda x: policy(x), "Gather-v0", 1, overrides=other)
    for env in ss.SwarmEnv("Gather-v0", other), ss.SwarmVectorEnv("Gather-v0", 2, other):
        with pytest.raises(ss.PolicyError, match="trained on another observation"):
            policy(env.reset()[0])
    env = ss.SwarmEnv("Gather-v0", {"observation": policy.observation})
    assert np.isfinite(policy(env.reset()[0])).all()
