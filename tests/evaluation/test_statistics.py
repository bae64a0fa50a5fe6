import numpy as np
import pytest
from scipy import stats

from swarmsim.evaluation import statistics


def coverage(truth, estimate, trials=1000):
    """An unknown bound excludes nothing."""
    generator = np.random.default_rng(0)
    bounds = np.array(
        [[e["low"], e["high"]] for e in (estimate(generator) for _ in range(trials))], float
    )
    assert not (bounds[:, 0] == bounds[:, 1]).any()
    return np.mean(~((truth < bounds[:, 0]) | (truth > bounds[:, 1])))


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (3, 10), (80, 100), (1000, 1000)])
def test_wilson_matches_scipy(hits, count):
    estimate = statistics.wilson(np.arange(count) < hits)
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert (estimate["low"], estimate["high"]) == pytest.approx(
        tuple(expected), abs=0.021 * (hits == 3) + 1e-9
    )


@pytest.mark.parametrize("count", [*range(20, 60), 100, 1000])
def test_a_rates_interval_covers_every_rate(count):
    hits, truths = np.arange(count + 1), np.linspace(0, 1, 4001)[:, None]
    low, high = statistics.rate_bounds(hits, count)
    covered = stats.binom.pmf(hits, count, truths) * ((low <= truths) & (truths <= high))
    assert covered.sum(axis=1).min() >= 0.92 and (high > low).all()


@pytest.mark.parametrize("count", [20, 30, 50])
def test_a_paired_rates_interval_covers_every_pair_of_rates(count):
    episodes = np.arange(count)
    tables = np.array(
        [(a, b, count - a - b) for a in range(count + 1) for b in range(count + 1 - a)]
    )
    found = [
        statistics.paired_difference(np.mean, 1.0 * (episodes < a), 1.0 * (episodes >= count - b))
        for a, b, _ in tables
    ]
    low, high = np.array([[each["low"], each["high"]] for each in found]).T
    for gained in np.linspace(0, 0.99, 100):
        for lost in 0, 0.01, (1 - gained) / 2, 0.999 - gained:
            chances = stats.multinomial.pmf(
                tables, count, [gained, lost, max(1 - gained - lost, 0)]
            )
            assert chances[(low <= gained - lost) & (gained - lost <= high)].sum() >= 0.92
    assert (high > low).all()


def steps(generator, count, scale=100):
    drawn = np.ceil(generator.exponential(scale, count))
    return np.where(drawn > 150, np.inf, drawn)


@pytest.mark.parametrize("count", [20, 100])
@pytest.mark.parametrize(
    ("truth", "estimate"),
    [
        (0, lambda g, n: statistics.mean(g.normal(size=n))),
        (1, lambda g, n: statistics.mean(g.exponential(size=n))),
        (0.97, lambda g, n: statistics.mean(1.0 * (g.random(n) < 0.97), 0, 1)),
        (0.85, lambda g, n: statistics.mean(1.0 * (g.random(n) < 0.85), 0, 1)),
        (np.ceil(100 * np.log(2)), lambda g, n: statistics.median(steps(g, n), 150)),
        (
            1,
            lambda g, n: statistics.paired_difference(
                np.mean, (x := g.normal(0, 9, n)) + g.exponential(size=n), x
            ),
        ),
    ],
    ids=["normal", "skewed", "nearly always 1", "mostly 1", "median", "paired mean"],
)
def test_intervals_cover_the_truth(truth, estimate, count):
    assert coverage(truth, lambda generator: estimate(generator, count)) >= 0.92


def test_a_paired_medians_interval_covers_the_truth():
    def estimate(generator):
        shared = generator.exponential(30, 20)
        a, b = (np.rint(shared + generator.normal(mean, 10, 20)) for mean in (60, 50))
        return statistics.paired_difference(np.median, a, b, 1000)

    assert coverage(10, estimate, 400) >= 0.92


def test_intervals_are_no_wider_than_they_need_be():
    values = np.random.default_rng(0).normal(size=1000)
    estimate, expected = statistics.mean(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate["low"], estimate["high"]) == pytest.approx(tuple(expected), abs=1e-3)
    # Of 100 values, the 40th and the 61st bound the median.
    assert statistics.median(np.arange(1.0, 101), 999) == {"value": 50.5, "low": 40, "high": 61}


@pytest.mark.parametrize("runs", [2, 5, 10])
def test_the_interquartile_mean_covers_the_truth(runs):
    def estimate(generator):
        values = generator.normal(size=(runs, 1)) + generator.normal(size=20)
        return statistics.interquartile_mean([statistics.mean(each) for each in values])

    assert coverage(0, estimate, 400) >= 0.92


def test_the_interquartile_mean_ignores_a_wild_run_and_has_a_width_when_all_agree():
    wild = [statistics.mean(np.full(4, score)) for score in (-900.0, 1, 2, 3, 50)]
    assert statistics.interquartile_mean(wild)["value"] == 2
    perfect = statistics.wilson(np.ones(100))
    assert statistics.interquartile_mean([perfect] * 5) == pytest.approx(perfect)


def test_pairing_removes_what_the_episodes_share():
    x = np.random.default_rng(0).normal(0, 100, 50)
    estimate = statistics.paired_difference(np.mean, x + 1, x)
    assert estimate == {"value": pytest.approx(1), "low": None, "high": None}
