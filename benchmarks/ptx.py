"""Compile every built-in task to PTX: its step with restarts, its shaping and its policies."""

import sys
import time

import numpy as np

import swarmsim
from benchmarks.common import ROOT
from swarmsim.config.documents import builtin_tasks
from swarmsim.engine import Call
from swarmsim.engine.cuda.compiler import to_ptx
from swarmsim.engine.cuda.threads import Launch
from swarmsim.envs.batch import Batch
from swarmsim.evaluation.episodes import Episodes

WORLDS = 64
# A world so large that it takes cell lists and trees.
LARGE = {"populations.herders.count": 1000, "populations.targets.count": 1000}

# Targets that learn beside a partner, against a pool.
TEAMS = {
    "populations.targets": {"type": "SimpleIntegrators", "count": 3, "max_speed": 1},
    "task.learners": "targets",
    "teams": {"targets": {"policy": "idle", "partners": 1}, "herders": {"policy": ["lama", "arc"]}},
}
EVENTS = {
    "task.sensing_delay": 1,
    "events": {
        "stall": {"type": "Freeze", "who": "herders", "at": 1},
        "relief": {"type": "Join", "who": "herders", "at": 2},
        "loss": {"type": "Remove", "who": "targets", "at": 3, "wait": True},
        "jump": {"type": "MoveGoal", "to": {"type": "Disc"}, "when": {"type": "TargetsInside"}},
    },
}
SENSORS = {
    "task": {
        "sensing_radius": 15,
        "field_of_view": 200,
        "sensing_nearest": 3,
        "dropout": 0.1,
        "bearings_only": True,
        "observation_noise": 0.1,
        "pose_noise": 0.1,
        "heading_noise": 0.1,
        "map": "unknown",
        "messages": {"size": 2, "range": 20, "delay": 1, "loss": 0.1},
    },
    "environment.obstacles": [{"type": "Circle", "center": [12, 0], "radius": 2, "opaque": True}],
    "observation": {"type": "Sightings"},
}
# A team so large that its percepts are short lists.
SHORTLISTS = {"populations.herders.count": 33, "task.sensing_radius": 10, "task.dropout": 0.1}

OPEN = "Bulls", "Evade", "Explore", "Scout", "Strangers", "Swarms"


def recurrent():
    """A network with attention and memory, of one value, one head and one cell."""

    def layers(*shapes):
        return [(np.ones((n, m)), np.ones(m), activation) for n, m, activation in shapes]

    attention = layers((11, 1, "relu"), (1, 1, "relu"), (1, 1, "identity"))
    parts = {"attention": attention, "gates": layers((11, 2, "tanh"))}
    return swarmsim.Network(layers((12, 2, "identity")), swarmsim.AgentSet(), **parts)


def calls_of(task, overrides, policies=("heuristic", "pretrained")):
    stages = list(Batch(task, overrides, WORLDS).folded().stages)
    config = swarmsim.TaskConfig.load(task, {"reward": {"type": "HerderReward"}, **overrides})
    stages += swarmsim.Task(config, WORLDS).encoding(swarmsim.Positions(), per_herder=True).observe
    for policy in policies:
        episodes = Episodes(swarmsim.Task(config, WORLDS), swarmsim.load_policy(policy, config))
        stages += [*episodes.acting.decide, *episodes.step.stages]
    steps = (each for stage in dict.fromkeys(stages) for each in stage.on_cuda or [stage])
    return [each for each in steps if isinstance(each, Call)]


def main(tasks):
    cases = [(task, {}) for task in tasks or builtin_tasks()]
    cases += [] if tasks else [("Crowd-v0", LARGE), ("Gather-v0", TEAMS), ("Gather-v0", EVENTS)]
    if not tasks:
        cases += [("Robots-v0", SENSORS), ("Crowd-v0", SHORTLISTS)]
        cases += [("Gather-v0", {}, [recurrent()])]
        cases += [(f"{x}-Hard-v0", {}, ["heuristic"]) for x in OPEN]
        cases += [(path, {}) for path in sorted((ROOT / "configs" / "studies").glob("*.yaml"))]
    with swarmsim.using_backend("python"):  # so that nothing is compiled for the cpu
        for task, *details in cases:
            began, calls = time.perf_counter(), calls_of(task, *details)
            lines = sum(to_ptx(Launch(call, WORLDS)).count("\n") for call in calls)
            seconds = time.perf_counter() - began
            print(f"{task}: {len(calls)} calls, {lines:,} lines, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
