"""Scoring the one network for many tasks, on some that it trained on and some that it never saw."""

from itertools import count, islice

import swarmsim
from benchmarks.common import ROOT
from benchmarks.default_recipe import drawn
from benchmarks.leaderboard.runs import folder_of, kept, trained
from benchmarks.leaderboard.scores import EPISODES, score
from swarmsim.config.documents import builtin_tasks
from swarmsim.policies.loading import checkpoints

RECIPE = str(ROOT / "configs" / "generalist.yaml")
# It is not meant for these, so they get fewer episodes.
BEYOND = dict.fromkeys(("Course-v0", "Farm-v0", "Flock-v0", "Guard-v0", "Pack-v1", "Pen-v0"), 128)
BEYOND["Pack-v0"] = 32
SIZES = {(1, 1): 128, (5, 30): 128, (20, 400): 128, (30, 900): 128}
FENCED = 5


def _counts(herders, targets):
    return {"populations.herders.count": herders, "populations.targets.count": targets}


@kept
def chosen(recipe):
    """The step of the late checkpoint that does best in the worst of the hardest cases."""
    trained(recipe)
    hardest = (recipe, 200, None), ("Crowd-v0", 64, None), ("Crowd-v0", 32, _counts(30, 900))

    def worst(path):
        scored = (
            swarmsim.evaluate(path, task, n, split="validation", overrides=x)
            for task, n, x in hardest
        )
        return min(each.summary["success_rate"]["value"] for each in scored)

    late = list(checkpoints(folder_of(recipe) / "seed-0").items())[::-1][:5]
    return max(late, key=lambda each: worst(each[1]))[0]


def policy():
    return swarmsim.Network.load(checkpoints(folder_of(RECIPE) / "seed-0")[chosen(RECIPE)])


@kept
def scores(recipe):
    (_, cost), network = trained(recipe), policy()
    cases = [(task, task, BEYOND.get(task, EPISODES), None) for task in builtin_tasks()]
    for (herders, targets), episodes in SIZES.items():
        counts = _counts(herders, targets)
        cases.append((f"Crowd-v0 with {herders} × {targets}", "Crowd-v0", episodes, counts))
    fenced = (each for each in map(drawn, count()) if "fences" in each[0])
    cases += [(label, task, 128, None) for label, task in islice(fenced, FENCED)]
    rows = [[label, rest[1], score(network, *rest)] for label, *rest in cases]
    return cost | {"rows": rows}
