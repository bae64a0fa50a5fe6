"""Estimates with 95% intervals, by methods that cover at least 92% from 20 episodes up.

Resampling is seeded, so the same data give the same interval.
"""

import math
from collections.abc import Callable
from typing import NotRequired, TypedDict

import numpy as np

from swarmsim.engine import Array

RESAMPLES = 2000
_Z = 1.959963984540054
_VALUES_AT_ONCE = 500_000
# Values that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-9


class Estimate(TypedDict):
    """None where the data do not tell, as for the bounds of values that are all the same."""

    value: float | None
    low: float | None
    high: float | None
    # How to show the parts that the horizon cut off, such as {"value": "> 2000"}.
    censored: NotRequired[dict[str, str]]


def no_estimate() -> Estimate:
    return Estimate(value=None, low=None, high=None)


def bounded(value: float, low: float, high: float) -> Estimate:
    """Bounds that differ by rounding alone are no interval."""
    if not high - low > _ROUNDING * abs(value):
        return Estimate(value=float(value), low=None, high=None)
    return Estimate(value=float(value), low=float(min(low, value)), high=float(max(high, value)))


def rate_bounds(hits: Array | int, count: int) -> tuple[Array, Array]:
    """Wilson's score interval, widened to the exact one-sided bounds where those lie beyond it.

    That is near 0 and 1, where Wilson's alone covers as little as 84%.
    """
    from scipy.special import betaincinv

    share, weight = np.divide(hits, count), _Z**2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low = np.minimum(centre - half, betaincinv(hits, count - hits + 1, 0.05))
    high = np.maximum(centre + half, betaincinv(hits + 1, count - hits, 0.95))
    return np.where(share == 0, 0.0, low), np.where(share == 1, 1.0, high)


def wilson(outcomes: Array) -> Estimate:
    low, high = rate_bounds(int(outcomes.sum()), len(outcomes))
    return bounded(outcomes.mean(), float(low), float(high))


def _rate_difference(a: Array, b: Array) -> Estimate:
    """Of paired outcomes: the interval of Bonett and Price (2012), with a continuity correction."""
    count = len(a) + 2
    gained, lost = (np.sum(a > b) + 1) / count, (np.sum(a < b) + 1) / count
    half = _Z * math.sqrt((gained + lost - (gained - lost) ** 2) / count) + 0.5 / count
    return bounded(np.mean(a - b), max(gained - lost - half, -1), min(gained - lost + half, 1))


def mean(values: Array, lowest: float | None = None, highest: float | None = None) -> Estimate:
    """A rare episode may be as extreme as `lowest` or `highest`, though none of these was."""
    if not len(values):
        return no_estimate()
    if len(values) == 1:
        return bounded(values[0], 0, 0)
    low = _mean_bounds(values if lowest is None else np.append(values, lowest))[0]
    high = _mean_bounds(values if highest is None else np.append(values, highest))[1]
    limits = -math.inf if lowest is None else lowest, math.inf if highest is None else highest
    return bounded(values.mean(), *np.clip([low, high], *limits))


def _mean_bounds(values: Array) -> tuple[float, float]:
    """Student's interval, widened towards the longer tail by Hall's (1992) transformation."""
    from scipy.special import stdtrit

    count, centre, deviation = len(values), values.mean(), values.std(ddof=1)
    if not deviation:
        return centre, centre
    quantiles = np.array([1, -1]) * stdtrit(count - 1, 0.975)
    skew = np.mean(((values - centre) / values.std()) ** 3) / (6 * math.sqrt(count))
    # The inverse of t + 2 s t² + 4 s² t³ / 3 + s, in a form that holds at s = 0 too.
    root = np.cbrt(1 + 6 * skew * (quantiles - skew))
    skewed = 3 * (quantiles - skew) / (root**2 + root + 1)
    error = deviation / math.sqrt(count)
    below, above = max(quantiles[0], skewed[0]), -min(quantiles[1], skewed[1])
    return centre - below * error, centre + above * error


def median(steps: Array, horizon: int) -> Estimate:
    """Between two order statistics. Infinity stands for what had not happened by the horizon."""
    from scipy.special import bdtr

    ordered, count = np.sort(steps), len(steps)
    outside = int(np.sum(bdtr(np.arange(count // 2), count, 0.5) <= 0.025))
    value = float(np.median(np.minimum(steps, horizon)))
    estimate = Estimate(value=value, low=None, high=None)
    cut_off = {"value": value} if math.isinf(np.median(steps)) else {}
    if outside:
        low, high = ordered[outside - 1], ordered[-outside]
        if low == high < math.inf:  # steps are whole numbers, so ties are common
            low, high = low - 1, high + 1
        estimate["low"] = float(min(low, horizon))
        estimate["high"] = None if math.isinf(high) else float(high)
        cut_off |= {part: horizon for part, x in (("low", low), ("high", high)) if math.isinf(x)}
    return with_censoring(estimate, cut_off)


def with_censoring(estimate: Estimate, exceeded: dict[str, float]) -> Estimate:
    """Mark the parts that are only known to exceed some number."""
    if not exceeded:
        return estimate
    return estimate | {"censored": {part: f"> {int(bound)}" for part, bound in exceeded.items()}}


def _median_difference(a: Array, b: Array, horizon: float) -> Estimate:
    """Of paired steps, by a percentile bootstrap. It is unknown if either median is cut off."""
    if math.isinf(max(np.median(a), np.median(b))):
        return no_estimate()
    generator, at_once = np.random.default_rng(0), max(1, _VALUES_AT_ONCE // len(a))
    lows, highs = [], []
    for done in range(0, RESAMPLES, at_once):
        picks = generator.integers(len(a), size=(min(at_once, RESAMPLES - done), len(a)))
        of_a, of_b = np.median(a[picks], axis=1), np.median(b[picks], axis=1)
        # A resampled median that is cut off may be anything beyond the horizon.
        lows.append(np.minimum(of_a, horizon) - of_b)
        highs.append(of_a - np.minimum(of_b, horizon))
    # Half a step more on each side, since steps are whole numbers.
    low = np.percentile(np.concatenate(lows), 2.5, method="lower") - 0.5
    high = np.percentile(np.concatenate(highs), 97.5, method="higher") + 0.5
    known = len(a) > 1 and math.isfinite(high - low)
    return bounded(np.median(a) - np.median(b), *((low, high) if known else (0, 0)))


def paired_difference(
    statistic: Callable[..., object], a: Array, b: Array, horizon: float = math.inf
) -> Estimate:
    """The mean or median of `a` less that of `b`, which were measured on the same episodes."""
    if statistic is np.median:
        return _median_difference(a, b, horizon)
    are_outcomes = np.isin([a, b], (0, 1)).all()
    return _rate_difference(a, b) if are_outcomes else mean(a - b)


def interquartile_mean(runs: list[Estimate]) -> Estimate:
    """The mean of the middle half of several runs' scores on the same episodes.

    Its interval joins, in quadrature, Tukey and McLaughlin's (1963) for the spread between the runs
    with the mean of the runs' own, for the choice of episodes.
    """
    from scipy.special import stdtrit

    if any(run["value"] is None for run in runs):
        return no_estimate()
    cut = len(runs) // 4
    ranked = sorted(runs, key=lambda run: (run["value"], "value" in run.get("censored", ())))
    middle = ranked[cut : len(runs) - cut]
    values, lows, highs = np.array([[r["value"], r["low"], r["high"]] for r in middle], float).T
    value = float(values.mean())
    if any("value" in run.get("censored", ()) for run in middle):
        return with_censoring(Estimate(value=value, low=None, high=None), {"value": value})
    if len(middle) < 2 or any("censored" in run for run in middle):
        return bounded(value, 0, 0)
    winsorised = np.pad(values, cut, mode="edge")
    variance = winsorised.var() * len(runs) / (len(middle) * (len(middle) - 1))
    between = stdtrit(len(middle) - 1, 0.975) * math.sqrt(variance)
    below, above = (np.nan_to_num(bounds - values).mean() for bounds in (lows, highs))
    return bounded(value, value - math.hypot(between, below), value + math.hypot(between, above))
