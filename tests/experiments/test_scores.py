"""Comparing methods over tasks and training seeds."""

import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import swarmsim as ss
from swarmsim.config import formats
from swarmsim.evaluation.aggregates import probability_of_improvement, stratified_iqm
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.trials import plan_trials

TABLES = arrays(float, st.tuples(st.integers(1, 5), st.just(3)), elements=st.integers(0, 4))


@given(TABLES, TABLES)
def test_the_estimates_are_scipys_trimmed_mean_and_u_statistic(ours, theirs):
    assert stratified_iqm(ours)["value"] == pytest.approx(stats.trim_mean(ours, 0.25, axis=None))
    wins = stats.mannwhitneyu(ours, theirs, method="exact").statistic / len(ours) / len(theirs)
    assert probability_of_improvement(ours, theirs)["value"] == pytest.approx(wins.mean())


def resamples(scores):
    """Every way to draw each task's runs again, with replacement."""
    columns = (itertools.product(column, repeat=len(scores)) for column in scores.T)
    return np.array(list(itertools.product(*columns))).transpose(0, 2, 1)


def test_the_intervals_are_those_of_all_stratified_resamples():
    ours = np.array([[0.1, 5.0], [0.4, 5.2], [0.9, 5.9], [0.5, 5.4]])
    exact = stats.trim_mean(resamples(ours).reshape(-1, 8), 0.25, axis=1)
    found = stratified_iqm(ours)
    # Were the tasks pooled, the interval would reach from under 1 to over 5.
    assert [found["low"], found["high"]] == pytest.approx(np.percentile(exact, [2.5, 97.5]), 0.01)

    ours, theirs = ours[:3], np.array([[0.3, 5.1], [0.6, 4.0]])
    exact = (resamples(ours)[:, None, :, None] > resamples(theirs)[:, None]).mean(axis=(2, 3, 4))
    found = probability_of_improvement(ours, theirs)
    assert [found["low"], found["high"]] == pytest.approx(
        np.percentile(exact, [2.5, 97.5]), abs=0.05
    )


def test_scores_that_the_horizon_cut_off_are_lower_bounds():
    steps = np.array([[10.0], [20], [30], [99]])
    assert stratified_iqm(steps, steps == 99)["value"] == 25
    assert set(stratified_iqm(steps, steps == 99)["censored"]) == {"high"}
    assert stratified_iqm(steps, steps >= 30)["censored"] == {"value": "> 25"}


def test_a_score_cut_off_by_a_short_horizon_may_rank_above_those_of_other_tasks():
    """Were the 200 really 500, the mean of the middle two would be 350."""
    steps = np.array([[100.0, 200, 300, 400]])
    assert stratified_iqm(steps, steps == 200)["censored"] == {"value": "> 250"}


def summary(success):
    values = {"success_rate": success, "settling_steps": 100 * (1 - success)}
    return {name: {"value": values.get(name, 0), "low": None, "high": None} for name in METRICS}


def stored_sweep(*failing):
    """Success is a tenth of the layer's width plus the task's number, and a hundredth a seed."""
    rows, columns = [], ["task.hold", "training.layers", "policy", "seed"]
    for cells in itertools.product((1, 2), ([1], [4]), ("train", "lama"), (0, 1, 2)):
        hold, (width,), policy, seed = cells
        row = {"trial": str(len(rows)), "labels": dict(zip(columns, cells, strict=True))}
        row |= {"trained": policy == "train", "episode_seed": 0}
        success = (hold + width) / 10 + seed / 100 if row["trained"] else 0.25
        rows.append(row | ({"error": ""} if cells in failing else {"summary": summary(success)}))
        if row["trained"]:  # it rises evenly, and the second task is validated more often
            steps = range(0, 101, 50 if hold == 1 else 20)
            history = [{"step": n, "summary": summary(success * n / 100)} for n in steps]
            path = Path("trials", row["trial"], "history.json")
            formats.HISTORY.write(path, {"evaluations": history})
    formats.SWEEP.write(Path("sweep.json"), {"task": "t", "columns": columns, "rows": rows})
    return ss.load_scores(".")


NARROW, WIDE = "train, training layers [1]", "train, training layers [4]"


def test_a_sweeps_scores_are_laid_out_by_method_run_and_task():
    scores = stored_sweep()
    assert (scores.methods, scores.tasks) == ([NARROW, "lama", WIDE], ["hold 1", "hold 2"])
    wide = np.array([[0.5, 0.6], [0.51, 0.61], [0.52, 0.62]])
    assert scores.final()[WIDE] == pytest.approx(wide)
    assert scores.final()["lama"].tolist() == [[0.25, 0.25]]
    assert scores.steps()[WIDE].tolist() == [0, 50, 100] and "lama" not in scores.curves()
    assert scores.curves()[WIDE] == pytest.approx(wide[..., None] * [0, 0.5, 1])
    assert scores.on("hold 2").interquartile_means()[WIDE]["value"] == pytest.approx(0.61)
    for metric in "success_rate", "settling_steps":  # fewer steps are better
        assert scores.improvement(WIDE, NARROW, metric)["value"] == 1
    assert scores.improvement(NARROW, "lama")["value"] == 0.5
    with pytest.raises(ss.ConfigError, match="did you mean 'lama'"):
        scores.improvement(WIDE, "lamma")
    with pytest.raises(ss.ConfigError, match="did you mean 'success_rate'"):
        scores.final("success")


@pytest.mark.parametrize(("holds", "seeds"), [([2], [1]), ([1, 2], [1]), ([1, 2], [0, 1, 2])])
def test_a_method_that_lacks_a_trial_is_left_out_and_named(holds, seeds):
    """Also if a seed failed on every task, as the runs that are left are then the luckier ones."""
    scores = stored_sweep(*itertools.product(holds, [[4]], ["train"], seeds))
    assert scores.left_out == [WIDE] and WIDE not in scores.final()
    assert WIDE in scores.tables()[0].title


@pytest.mark.slow
def test_a_sweep_warns_if_only_some_of_its_methods_get_a_teacher():
    cliff = Path(__file__).parents[2] / "configs" / "untuned" / "cliff.yaml"
    sweep = {"grid": {"training.network": ["mlp", "recurrent"]}, "policies": ["train"]}
    with ss.using_backend("python"), warnings.catch_warnings():
        warnings.filterwarnings("error", "only some")
        plan_trials(ss.TaskConfig.load(cliff, {"sweep": sweep, "training.defaults": True}))
        with pytest.raises(UserWarning, match=r"'mlp'.*training\.defaults: true"):
            plan_trials(ss.TaskConfig.load(cliff, {"sweep": sweep}))


@pytest.mark.slow
def test_a_sweep_over_seeds_writes_prints_and_draws_them(cli):
    tiny = {"steps": 512, "slots": 4, "validation": {"episodes": 2, "every": 256, "also_at": [0]}}
    sweep = {"policies": ["idle", "train"], "seeds": [0, 1], "episodes": 2}
    config = {"extends": "Drive-v0", "training": tiny, "sweep": sweep}
    Path("sweep.yaml").write_text(json.dumps(config))
    status, out, _ = cli("sweep", "sweep.yaml", "--out", "out", "--workers", 1)
    assert status == 0 and "beats a run of another" in out
    trained = json.loads(Path("out/methods.json").read_text())["methods"]["train"]
    runs = sorted(Path("out/trials").glob("*/best.npz"))
    returns = [ss.evaluate(run, "Drive-v0", 2).summary["return"]["value"] for run in runs]
    assert sorted(np.ravel(trained["final"]["return"])) == sorted(returns)
    assert [point["step"] for point in trained["learning"]] == [0, 256, 512]
    assert cli("report", "out")[0] == 0 and Path("out/figures/learning-curves.pdf").exists()
