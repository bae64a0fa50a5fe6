"""The setting of Lama and di Bernardo (2024), which two reproductions share."""

from functools import cache

import swarmsim

DT = 0.03


@cache
def success_rate(herders, targets, duration, runs, sensing_radius=None):
    """The share of runs in which `lama` brings 99% of the targets into the goal."""
    overrides = {
        "integrator.dt": DT,
        "environment.goal_radius": 10,
        "populations.targets": {
            "count": targets,
            "sigma": None,
            "diffusion": 1,
            "start": {"radius": 50},
        },
        "populations.herders": {"count": herders, "start": {"radius": 50}},
        "task": {"horizon": round(duration / DT), "hold": 1, "sensing_radius": sensing_radius},
        "task.success.fraction": 0.99,
    }
    result = swarmsim.evaluate(
        "lama", "Gather-v0", runs, overrides=overrides, batch_size=runs
    ).results[0]
    success, captured = (
        result.values(name).mean() for name in ("success_rate", "fraction_captured")
    )
    print(
        f"M = {targets}, N = {herders}: success {success:.0%}, captured {captured:.0%}", flush=True
    )
    return success


def fewest_herders(rate_with, guess, most=64):
    """Walk from a guess to the least number that wins half its runs. None if `most` is too few."""
    fails, succeeds, count, stride = 0, most + 1, guess, 1
    while succeeds - fails > 1:
        if rate_with(count) >= 0.5:
            succeeds, count = count, max(count - stride, (fails + count) // 2)
        else:
            fails, count = count, min(count + stride, (count + succeeds) // 2)
        stride *= 2
    return succeeds if succeeds <= most else None
