"""Estimates over several tasks, from scores that are laid out as `[run, task]`.

The bootstrap is stratified, as in Agarwal et al. (2021): each task's runs are resampled apart.
"""

import math

import numpy as np

from swarmsim.engine import Array
from swarmsim.evaluation.statistics import (
    RESAMPLES,
    Estimate,
    bounded,
    no_estimate,
    rate_bounds,
    with_censoring,
)


def _middle_mean(scores: Array) -> Array:
    """The mean of the middle half of the values along the last two axes together."""
    ordered = np.sort(scores.reshape(*scores.shape[:-2], -1))
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4].mean(axis=-1)


def stratified_iqm(scores: Array, cut_off: Array | bool = False) -> Estimate:
    """The mean of the middle half of all scores. One that was `cut_off` is a lower bound."""
    if np.isnan(scores).any():
        return no_estimate()
    value, unbounded = float(_middle_mean(scores)), np.where(cut_off, np.inf, scores)
    if _middle_mean(unbounded) > value:
        return with_censoring(Estimate(value=value, low=None, high=None), {"value": value})
    runs, tasks = scores.shape
    picks = np.random.default_rng(0).integers(runs, size=(RESAMPLES, runs, tasks)), range(tasks)
    resampled = _middle_mean(scores[picks])
    low, high = np.percentile(resampled, [2.5, 97.5])
    if np.mean(_middle_mean(unbounded[picks]) > resampled) > 0.025:
        return with_censoring(Estimate(value=value, low=float(low), high=None), {"high": high})
    return bounded(value, low, high)


def probability_of_improvement(scores: Array, rival: Array) -> Estimate:
    """The chance that a run beats a run of the rival, on a task drawn at random. A tie is half."""
    if np.isnan(scores).any() or np.isnan(rival).any():
        return no_estimate()
    wins = (np.sign(scores[:, None] - rival) + 1) / 2  # [run, rival's run, task]
    generator, tasks = np.random.default_rng(0), scores.shape[1]
    # The share of a resample that each run makes up, as [resample, task, run].
    ours, theirs = (
        generator.multinomial(runs, np.full(runs, 1 / runs), (RESAMPLES, tasks)) / runs
        for runs in (len(scores), len(rival))
    )
    resampled = np.einsum("rti,ijt,rtj->r", ours, wins, theirs) / tasks
    return bounded(wins.mean(), *np.percentile(resampled, [2.5, 97.5]))


def mean_success(outcomes: Array) -> Estimate:
    """Of `[run, task, episode]`, where all runs met the same episodes.

    Its interval joins two in quadrature. Welch's is for the spread between each task's runs, and
    that of a rate over one run's episodes is for the choice of those.
    """
    from scipy.special import stdtrit

    runs, tasks, episodes = outcomes.shape
    value, between = float(outcomes.mean()), 0.0
    if runs > 1 and (variances := outcomes.mean(axis=2).var(axis=0, ddof=1)).any():
        freedom = (runs - 1) * variances.sum() ** 2 / (variances**2).sum()
        between = stdtrit(freedom, 0.975) * math.sqrt(variances.sum() / runs) / tasks
    low, high = rate_bounds(outcomes.sum() / runs, tasks * episodes)
    below, above = math.hypot(between, value - low), math.hypot(between, high - value)
    return bounded(value, max(value - below, 0), min(value + above, 1))
