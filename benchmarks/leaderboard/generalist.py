"""Scoring the one network for many tasks, on some that it trained on and some that it never saw."""

from itertools import count, islice

from benchmarks.common import ROOT
from benchmarks.default_recipe import drawn
from benchmarks.leaderboard.runs import trained
from benchmarks.leaderboard.scores import EPISODES, score
from swarmsim.config.documents import builtin_tasks

RECIPE = str(ROOT / "configs" / "generalist.yaml")
# It is not meant for these, and runs out their horizons.
BEYOND = {"Course-v0": 128, "Flock-v0": 128, "Guard-v0": 128, "Pack-v0": 32, "Pen-v0": 128}
SIZES = {(1, 1): 128, (5, 30): 128, (20, 400): 128, (30, 900): 128}
FENCED = 5


def scores():
    policy, cost = trained(RECIPE)
    cases = [(task, task, BEYOND.get(task, EPISODES), None) for task in builtin_tasks()]
    for (herders, targets), episodes in SIZES.items():
        counts = {"populations.herders.count": herders, "populations.targets.count": targets}
        cases.append((f"Crowd-v0 with {herders} × {targets}", "Crowd-v0", episodes, counts))
    fenced = (each for each in map(drawn, count()) if "fences" in each[0])
    cases += [(label, task, 128, None) for label, task in islice(fenced, FENCED)]
    rows = [[label, rest[1], score(policy, *rest)] for label, *rest in cases]
    return cost | {"rows": rows}
