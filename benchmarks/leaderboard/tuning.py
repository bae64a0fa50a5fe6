"""Each heuristic's gains for each task, from `swarmsim.tune`. They are kept in configs/tuned."""

from statistics import mean

import swarmsim
from benchmarks.common import ROOT
from benchmarks.leaderboard.runs import kept
from swarmsim.experiments.tuning import loss_of
from swarmsim.support.digests import digest_of

FOLDER = ROOT / "configs" / "tuned"
# These have so many agents that they get fewer episodes wherever that is allowed.
LARGE = "Cluttered-v0", "Crowd-v0", "Farm-v0", "Pack-v0", "Pack-v1"
# For each candidate, if not 32. Farm-v0 is large, but fewer would not show who breaks its limit.
EPISODES = dict.fromkeys(LARGE, 4) | dict.fromkeys(("Course-v0", "Flock-v0", "Pen-v0"), 8)
EPISODES["Farm-v0"] = 16
# These rival `assign`, and get as long a search. The others have few gains, and get a shorter one.
FAVOURITES = {
    "Course-v0": "arc",
    "Farm-v0": "lama",
    "Flock-v0": "lama",
    "Guard-v0": "guard",
    "Pack-v0": "lama",
    "Pack-v1": "auletta",
    "Pen-v0": "lama",
}

# The heuristics that each task is given to, and where their search starts if not at their defaults.
_PAIR = {"assign": {}, "lama": {"alpha": 20, "distance_weight": 0.5}}
_BRISK = {"lama": {"alpha": 30, "distance_weight": 0.75}}
_FEW = _PAIR | {"auletta": {}}
_LONE = _PAIR | {"arc": {}, "kubo": {"caution": 5}}
_ROUTED = _PAIR | {"lama": {"alpha": 30, "delta": 0.75, "distance_weight": 0.5, "clearance": 1}}
# A flock is driven from farther off.
_FLOCK = {
    "assign": {"delta": 10, "rest": 10},
    "lama": {"alpha": 1, "delta": 15},
    "softlama": {"alpha": 5, "delta": 10},
    "strombom": {},
    "kubo": {},
}
STARTS = {
    "Cluttered-v0": _PAIR,
    "Course-v0": _FLOCK | {"arc": {"radius": 10}},
    "Crowd-v0": _PAIR | _BRISK,
    "Drive-v0": _FEW | _LONE | {"softlama": {}},
    # In metres and seconds. Drones that are brisk or close make the sheep run.
    "Farm-v0": {
        "assign": {"alpha": 0.5, "delta": 25, "rest": 25},
        "lama": {"alpha": 0.2, "delta": 22},
    },
    "Flock-v0": _FLOCK | {"arc": {"radius": 10}},
    "Gather-v0": _FEW | {"lama": {"alpha": 30, "distance_weight": 1}},
    "Guard-v0": {
        "guard": {"alpha": 10, "delta": 0.5, "distance_weight": 0},
        "lama": {"alpha": 30, "delta": 0.5},
    },
    "Inertial-v0": _FEW | {"softlama": {"alpha": 20, "radius": 100}},
    # Robots cannot come nearer than 0.24 m.
    "Lab-v0": {
        "assign": {},
        "lama": {"alpha": 1, "delta": 0.31, "distance_weight": 1.5, "clearance": 0},
        "softlama": {"alpha": 10, "delta": 0.35, "radius": 1},
        "strombom": {"spacing": 0.3, "caution": 1},
    },
    "Maze-v0": _ROUTED,
    "Maze-v1": _ROUTED,
    "Myopic-v0": _FEW | _BRISK,
    "Myopic-v1": _FEW | _BRISK,
    "Obstacle-v0": _LONE | _ROUTED | {"strombom": {"spacing": 1, "caution": 1}},
    "Pack-v0": {
        "assign": {"delta": 15, "rest": 15},
        "lama": {"alpha": 5, "delta": 15},
        "softlama": {"alpha": 1, "delta": 15},
        "kubo": {},
    },
    # The fear has no cut-off, and a dog that comes close scatters the flock.
    "Pack-v1": {
        "assign": {"delta": 25, "rest": 20},
        "lama": {"alpha": 2, "delta": 25, "distance_weight": 0.5},
        "auletta": {"offset": 10},
        "kubo": {},
    },
    "Pen-v0": _FLOCK,
    "Robots-v0": _FEW,
    "Sort-v0": _PAIR | _BRISK,
    "Tracking-v0": _FEW | _BRISK,
}


def file_of(task, kind):
    return FOLDER / task / f"{kind}.json"


def tune(task, kind):
    if not (path := file_of(task, kind)).exists():
        effort = {"episodes": EPISODES.get(task, 32), "generations": 20}
        if kind not in ("assign", FAVOURITES.get(task)):
            effort = {"episodes": min(effort["episodes"], 8), "generations": 8}
        swarmsim.tune({"type": kind} | STARTS[task][kind], task, path, **effort)


@kept
def _loss(task, kind, _digest):
    horizon, count = swarmsim.TaskConfig.load(task).task.horizon, 64 if task in LARGE else 256
    played = swarmsim.evaluate(file_of(task, kind), task, count, split="validation")
    return mean(loss_of(each, horizon) for each in played.episodes)


def ranked(task):
    """The task's heuristics from the best down, by the search's loss on validation episodes."""
    return sorted(STARTS[task], key=lambda x: _loss(task, x, digest_of(file_of(task, x))))
