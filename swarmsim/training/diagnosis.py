"""Telling the user that a run has fallen short, and what may be the cause."""

from swarmsim.errors import SwarmSimError
from swarmsim.evaluation import Evaluator, evaluate
from swarmsim.evaluation.metrics import score_named
from swarmsim.evaluation.results import Result
from swarmsim.evaluation.statistics import Estimate, mean
from swarmsim.support.origins import is_ours

Summary = dict[str, Estimate]

_EPISODES = 32
# Far behind is by so much of the episodes or the targets, or so many times slower.
_FAR_SHARE = 0.25
_FAR_SLOWER = 2
# Our rewards pay for merely nearing the targets, so a lead must exceed this share of idle's spread.
_CLEAR_LEAD = 0.5
_ADVICE = (
    "give it more steps, or start from training.imitate. "
    "If you set a reward or an observation, try without it."
)


def diagnose(evaluator: Evaluator) -> str | None:
    """How the best checkpoint falls short of `idle` or of the task's heuristic, if it does."""
    assert evaluator.best is not None
    best, rules = evaluator.best.summary, evaluator.suite.config.task
    idling = _baseline("idle", evaluator)
    if evaluator.suite.config.learner.team:  # the heuristic and the success rate are the herders'
        is_behind = idling and not _earns_more(evaluator, idling)
        return "This run earns no more than idle: give it more steps." if is_behind else None
    herding = _baseline("heuristic", evaluator)
    heuristic, idle = (each.summary if each else None for each in (herding, idling))
    solved = heuristic["success_rate"]["value"] if heuristic else None
    if idling and not (_succeeds_more(best, idling.summary) or _earns_more(evaluator, idling)):
        cause = (
            f"succeeds in {solved:.0%}, so the task can be done: {_ADVICE}"
            if (solved or 0) > (idling.summary["success_rate"]["value"] or 0)
            else "does no better, so check the task with `swarmsim run`: can herders outrun "
            "the targets, do the targets flee, and is the horizon long enough?"
        )
        return f"This run is no better than idle. {rules.heuristic_name} {cause}"
    if heuristic and (name := _far_behind(best, heuristic, idle, evaluator)):
        score = score_named(name)
        scores = f"{score.label} {score.show(best[name])} against {score.show(heuristic[name])}"
        return f"This run ends far below {rules.heuristic_name}, with {scores}: {_ADVICE}"
    return None


def _baseline(policy: str, evaluator: Evaluator) -> Result | None:
    """On the first few validation episodes. One that cannot play the task must not fail the run."""
    episodes = min(evaluator.episodes, _EPISODES)
    try:
        return evaluate(policy, evaluator.suite, episodes, split="validation").results[0]
    except SwarmSimError:
        return None


def _succeeds_more(one: Summary, other: Summary) -> bool:
    low, high = one["success_rate"]["low"], other["success_rate"]["high"]
    return low is not None and high is not None and low > high


def _earns_more(evaluator: Evaluator, idle: Result) -> bool:
    """Episode by episode, since a return may depend more on the start than on the policy."""
    assert evaluator.best is not None
    returns = idle.values("return")
    share = _CLEAR_LEAD if is_ours(type(evaluator.suite.config.learner.reward)) else 0
    lead = mean(evaluator.best.rewards[: len(returns)] - returns)
    least = lead["value"] if lead["low"] is None else lead["low"]  # equal leads have no interval
    return least is not None and least > share * returns.std()


def _far_behind(
    run: Summary, heuristic: Summary, idle: Summary | None, evaluator: Evaluator
) -> str | None:
    """The metric in which the run is far behind, and outside the heuristic's interval."""

    def gap(name: str) -> float:
        sign, own, other = score_named(name).sign, run[name]["value"], heuristic[name]
        if own is None or other["value"] is None or "value" in other.get("censored", ()):
            return 0
        if other["low"] is not None and other["low"] <= own <= (other["high"] or own):
            return 0
        return sign * (other["value"] - own)

    def value(summary: Summary, name: str) -> float:
        return summary[name]["value"] or 0

    if evaluator.metrics[0] == "return":  # the aim is the user's reward, and not success
        lead = value(heuristic, "return") - value(idle, "return") if idle else 0
        return "return" if gap("return") > lead / 2 > 0 else None
    far = {"success_rate": _FAR_SHARE}
    if value(heuristic, "success_rate") >= value(run, "success_rate") - _FAR_SHARE:
        far["settling_steps"] = (_FAR_SLOWER - 1) * max(value(heuristic, "settling_steps"), 1)
    if not value(run, "success_rate") and is_ours(type(evaluator.suite.config.task.success)):
        far["fraction_captured"] = _FAR_SHARE
    return next((name for name, least in far.items() if gap(name) >= least), None)
