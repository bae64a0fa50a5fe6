"""Telling the user that a run has learned nothing, and what may be the cause."""

import sys

from swarmsim.errors import PolicyError
from swarmsim.evaluation import Evaluator, evaluate
from swarmsim.evaluation.statistics import Estimate

_EPISODES = 32


def warn_if_no_better_than_idle(evaluator: Evaluator) -> None:
    """Better is more success than `idle` on validation episodes, or a surely higher return."""
    assert evaluator.best is not None
    best, episodes = evaluator.best.summary, min(evaluator.episodes, _EPISODES)

    def summary(policy: str) -> dict[str, Estimate]:
        return evaluate(policy, evaluator.suite, episodes, split="validation").summary

    def beats(one: dict[str, Estimate], other: dict[str, Estimate], name: str) -> bool:
        low, high = one[name]["low"], other[name]["high"]
        return low is not None and high is not None and low > high

    idle = summary("idle")
    if beats(best, idle, "success_rate") or beats(best, idle, "return"):
        return
    name = evaluator.suite.config.task.heuristic
    try:
        solved = summary("heuristic")["success_rate"]["value"] or 0
    except PolicyError:
        solved = 0
    cause = (
        f"{name} succeeds in {solved:.0%}, so the task can be done: give it more steps, or start "
        "from training.imitate. If you set a reward or an observation, try without it."
        if solved > (idle["success_rate"]["value"] or 0)
        else f"{name} does no better, so check the task with `swarmsim run`: can herders outrun "
        "the targets, do the targets flee, and is the horizon long enough?"
    )
    print(f"This run is no better than idle. {cause}", file=sys.stderr)
