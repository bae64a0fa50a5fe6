"""Compile every built-in task to PTX: its step with restarts, its shaping and its policies."""

import sys
import time

import swarmsim
from swarmsim.config.documents import builtin_tasks
from swarmsim.engine import Call
from swarmsim.engine.cuda import to_ptx
from swarmsim.envs.batch import Batch
from swarmsim.evaluation.episodes import Episodes

WORLDS = 64


def calls_of(task):
    step = Batch(task, worlds=WORLDS).step_and_restart.stages
    config = swarmsim.TaskConfig.load(task, {"reward": {"type": "HerderReward"}})
    rest = swarmsim.Task(config, WORLDS).encoding(swarmsim.Positions()).observe
    for name in ["heuristic"] + ["pretrained"] * bool(config.pretrained):
        episodes = Episodes(swarmsim.Task(config, WORLDS), swarmsim.load_policy(name, config))
        rest += episodes.acting.decide
    rest += episodes.step.stages
    return step, [stage for stage in dict.fromkeys(rest) if isinstance(stage, Call)]


def main(tasks):
    with swarmsim.using_backend("python"):  # so that nothing is compiled for the cpu
        for task in tasks:
            for part, calls in zip(("step", "shaping and policies"), calls_of(task), strict=True):
                began = time.perf_counter()
                lines = to_ptx(calls).count("\n")
                seconds = time.perf_counter() - began
                print(f"{task}, {part}: {len(calls)} calls, {lines:,} lines, {seconds:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or builtin_tasks())
