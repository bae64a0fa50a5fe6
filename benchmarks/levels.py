"""What generated levels cost, beside one fixed maze, for docs/levels.md.

    python -m benchmarks.levels

Each task's vector env takes random actions in 256 worlds on one thread, with a horizon of 200 steps
so that episodes restart often. The fixed layouts are three of the task's own levels, each given as
`Fence`s in a task that is otherwise the same. The envs take turns, for a whole episode and its
restart, and each counts with its least CPU time. Memory and the time to start are those of a new
process that builds the env and steps it, once its kernels are cached. It needs Linux.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import swarmsim
from benchmarks.common import ROOT, markdown, processor, publish

WORLDS, HORIZON, TURNS, FIXED = 256, 200, 3, 3
IN_MAZES = {"environment.layouts": [], "environment.levels": {"columns": 6, "rows": 4}}
CASES = {
    "Explore-Easy-v0": ("Explore-Easy-v0", {}),
    "Explore-Hard-v0": ("Explore-Hard-v0", {}),
    "The same with straight distances": ("Explore-Hard-v0", {"task.distances": "straight"}),
    "Maze-v1 in 6 × 4 cells, with the map and a fixed goal": ("Maze-v1", IN_MAZES),
}
HEADER = ["Task", "Levels", "One layout", "Ratio", "Peak memory", "CPU time to start"]


def env_of(task, changes):
    envs = swarmsim.SwarmVectorEnv(task, WORLDS, changes | {"task.horizon": HORIZON}, threads=1)
    envs.reset(seed=0)
    return envs


def with_one_layout(task, changes, number):
    walls = swarmsim.TaskConfig.load(task, changes).scenario.fences[number]
    fences = [
        {"type": "Fence", "points": x.points, "width": 2 * x.radius, "opaque": x.opaque}
        for x in walls
    ]
    return changes | {"environment.levels": None, "environment.obstacles": fences}


def step_time(envs):
    """For one world, in microseconds."""
    actions = np.random.default_rng(0).uniform(-1, 1, (HORIZON + 1, *envs.action_space.shape))
    began = time.process_time()
    for action in actions:
        envs.step(action)
    return (time.process_time() - began) / len(actions) / WORLDS * 1e6


def start_alone(name):
    envs = env_of(*CASES[name])
    seconds = time.process_time()
    step_time(envs)
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]
    print(json.dumps([int(peak) * 1024, seconds]))


def row(name):
    task, changes = CASES[name]
    variants = [changes, *(with_one_layout(task, changes, n) for n in range(FIXED))]
    envs = [env_of(task, each) for each in variants]
    generated, *fixed = np.min([list(map(step_time, envs)) for _ in range(TURNS)], axis=0)
    command = [sys.executable, "-m", "benchmarks.levels", name]
    memory, seconds = json.loads(subprocess.check_output(command, cwd=ROOT))
    times = [f"{each:.2f} µs" for each in (generated, np.mean(fixed))]
    ratio = generated / np.mean(fixed)
    return [name, *times, f"{ratio:.2f}", f"{memory / 1e6:.0f} MB", f"{seconds:.1f} s"]


if __name__ == "__main__":
    if sys.argv[1:]:
        start_alone(sys.argv[1])
    else:
        table = markdown(HEADER, list(map(row, CASES)))
        publish("docs/levels.md", "cost", f"{table}\n\nMeasured on one thread of {processor()}.")
