"""Estimates with 95% intervals. Resampling is seeded, so the same data give the same interval."""

from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np

from swarmsim.kernels.compiler import Array

RESAMPLES = 2000
_Z = 1.959963984540054
_VALUES_AT_ONCE = 500_000

Statistic = Callable[..., Any]


class Estimate(TypedDict):
    """None where there are no data; the bounds are also None for a single value."""

    value: float | None
    low: float | None
    high: float | None


def wilson(outcomes: Array) -> Estimate:
    """The rate of true outcomes, with Wilson's score interval."""
    count, rate = len(outcomes), float(np.mean(outcomes))
    weight = _Z**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    half = (weight * rate * (1 - rate) + weight**2 / 4) ** 0.5 / (1 + weight)
    low, high = max(0.0, min(centre - half, rate)), min(1.0, max(centre + half, rate))
    return Estimate(value=rate, low=low, high=high)


def bootstrap(statistic: Statistic, *samples: Array) -> Estimate:
    """A percentile interval. Several samples are paired: they are resampled together."""
    count = len(samples[0])
    if not count:
        return Estimate(value=None, low=None, high=None)
    value = float(statistic(*samples, axis=-1))
    if count == 1:
        return Estimate(value=value, low=None, high=None)
    if not any(np.ptp(sample) for sample in samples):
        return Estimate(value=value, low=value, high=value)
    from scipy import stats

    low, high = stats.bootstrap(
        samples,
        statistic,
        paired=len(samples) > 1,
        n_resamples=RESAMPLES,
        batch=max(1, _VALUES_AT_ONCE // count),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value=value, low=float(low), high=float(high))


def paired_difference(statistic: Statistic, a: Array, b: Array) -> Estimate:
    """The statistic of `a` less that of `b`, which were measured on the same episodes."""
    return bootstrap(lambda a, b, axis: statistic(a, axis=axis) - statistic(b, axis=axis), a, b)


def interquartile_mean(statistic: Statistic, runs: Array) -> Estimate:
    """The mean of the middle half of the runs' scores, from values `[run, episode]`.

    The interval resamples both runs and episodes.
    """
    from scipy.stats import trim_mean

    generator = np.random.default_rng(0)
    scores = np.empty((RESAMPLES, len(runs)))
    for resample in scores:
        episodes = generator.integers(runs.shape[1], size=runs.shape[1])
        resample[:] = generator.choice(statistic(runs[:, episodes], axis=1), len(runs))
    low, high = np.percentile(trim_mean(scores, 0.25, axis=1), [2.5, 97.5]).tolist()
    return Estimate(value=float(trim_mean(statistic(runs, axis=1), 0.25)), low=low, high=high)
