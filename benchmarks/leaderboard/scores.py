"""Scoring a task's heuristics and its learned policy on test episodes."""

import json
from pathlib import Path

import swarmsim
from benchmarks.leaderboard.runs import COSTS, kept, trained
from benchmarks.leaderboard.tuning import LARGE, file_of, ranked
from swarmsim.policies.loading import PRETRAINED_FOLDER
from swarmsim.support.digests import digest_of
from swarmsim.training.aids import aids_of, has_routes

EPISODES = 1000


def score(policy, task, episodes=EPISODES, overrides=None):
    summary = swarmsim.evaluate(policy, task, episodes, overrides=overrides).summary
    return {name: summary[name] for name in ("success_rate", "settling_steps")}


def conditions(task):
    """Overrides for more noise, slower herders and more targets. Kubo's sheep have no noise."""
    config = swarmsim.TaskConfig.load(task)

    def scaled(names, **factors):
        return {
            f"populations.{name}.{key}": value * factor
            for name in names
            for key, factor in factors.items()
            if (value := config.populations[name].to_config().get(key))
        }

    targets, herders = config.scenario.targets, config.scenario.herders
    return {
        "Noise × 1.5": scaled(targets, sigma=1.5, diffusion=1.5**2, heading_noise=1.5),
        "Herders' speed × 0.75": scaled(herders, max_speed=0.75),
        "Targets × 2": scaled(targets, count=2),
    }


@kept
def learned(task, seed):
    return score(trained(task, seed)[0], task)


@kept
def _scored(task, policy, episodes, overrides, _digest):
    return score(policy, task, episodes, overrides)


def _score(task, policy, episodes=EPISODES, overrides=None):
    """Of a policy's name or file, which is scored again if that has changed."""
    digest = digest_of(policy) if isinstance(policy, Path) else None
    return _scored(task, str(policy), episodes, overrides, digest)


def given_to(kind, config):
    """What a heuristic has beyond its senses."""
    senses, scenario = swarmsim.Task(config).senses, config.scenario
    aids = {
        "routes": has_routes(config),
        "lookouts": senses.sight,
        "shared sensing": senses.pools,
        "safety filter": scenario.widest_body or any(goal.fails for goal in scenario.goals),
        "law of fear": kind == "assign",
    }
    return [name for name, given in aids.items() if given]


def board(task):
    """The row of each policy, from `idle` and the best heuristic to the shipped one."""
    config, kinds = swarmsim.TaskConfig.load(task), ranked(task)
    shipped = PRETRAINED_FOLDER / f"{task}.npz"
    rows = {"idle": _score(task, "idle") | {"given": []}}
    for kind in kinds:
        given = given_to(kind, config)
        rows[kind] = _score(task, kind) | {"given": given}
        rows[f"{kind} tuned"] = _score(task, file_of(task, kind)) | {"given": [*given, "tuning"]}
    rows["pretrained"] = _score(task, shipped) | {"given": aids_of(config)}
    pair, episodes = (shipped, file_of(task, kinds[0])), 32 if task in LARGE else 128
    robustness = {
        name: [_score(task, each, episodes, changes) for each in pair if changes]
        for name, changes in conditions(task).items()
    }
    cost = json.loads(COSTS.read_text())[task]
    return {"rows": rows, "best": kinds[0], "cost": cost, "robustness": robustness}
