import numpy as np
import pytest
from scipy import stats

from swarmsim.evaluation import statistics


def coverage(truth, estimate, trials=1500):
    generator = np.random.default_rng(0)
    intervals = (estimate(generator) for _ in range(trials))
    return np.mean([each["low"] <= truth <= each["high"] for each in intervals])


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (3, 10), (94, 100), (1000, 1000)])
def test_wilson_matches_scipy(hits, count):
    estimate = statistics.wilson(np.arange(count) < hits)
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert (estimate["low"], estimate["high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("truth", "estimate"),
    [
        (0.9, lambda g: statistics.wilson(g.random(100) < 0.9)),
        (1, lambda g: statistics.bootstrap(np.mean, g.exponential(size=100))),
        (np.log(2), lambda g: statistics.bootstrap(np.median, g.exponential(size=100).clip(max=2))),
        (
            1,
            lambda g: statistics.paired_difference(
                np.mean, (x := g.normal(0, 9, 100)) + g.normal(1, 1, 100), x
            ),
        ),
    ],
    ids=["rate", "mean", "median", "paired difference"],
)
def test_intervals_cover_the_truth_95_times_in_100(truth, estimate):
    assert 0.91 <= coverage(truth, estimate) <= 0.975


def test_the_interquartile_mean_ignores_a_wild_run_and_covers_the_truth():
    runs = np.array([[-900, 1, 2, 3, 50]], dtype=float).T.repeat(4, axis=1)
    assert statistics.interquartile_mean(np.mean, runs)["value"] == 2

    def estimate(generator):
        return statistics.interquartile_mean(
            np.mean, generator.normal(size=(10, 1)) + generator.normal(size=(10, 20))
        )

    assert 0.89 <= coverage(0, estimate, 200) <= 0.99


def test_pairing_removes_what_the_episodes_share():
    x = np.random.default_rng(0).normal(0, 100, 50)
    assert statistics.paired_difference(np.mean, x + 1, x) == pytest.approx(
        {"value": 1, "low": 1, "high": 1}
    )
