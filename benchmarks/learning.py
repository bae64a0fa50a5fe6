"""How fast we learn, draw and score, each beside a peer in the same run."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from unittest.mock import patch

import numpy as np
import stable_baselines3 as sb3
import torch

import swarmsim
from benchmarks.common import ROOT, markdown, processor, publish
from benchmarks.speed.peers import release_folder
from swarmsim.cli.learning import SPRINT
from swarmsim.config.documents import load_document
from swarmsim.training import algorithms

SEEDS = range(5)
TANH = {"n_epochs": 4, "batch_size": 2048}
RELU = {"n_epochs": 1, "batch_size": 1024, "policy_kwargs": {"activation_fn": torch.nn.ReLU}}
RELEASED_POLICIES = ROOT / "tests" / "release" / "0.1.0" / "pretrained"
# The recipes of 0.1.0.
_SHARED = {"final_rate": 0.05, "PPO": {"gamma": 0.97, "gae_lambda": 0.9}}
_IMITATING = {"distance_weight": 0.3, "approach": 0.03, "focus": 2, "core": 1.2, "imitation": 0.5}
RELEASED = {
    "Gather-v0": _SHARED
    | {
        "steps": 3e6,
        "shaping": {"type": "HerderReward"},
        "overrides": {"task.horizon": 600, "task.hold": 1e4},
    },
    "Crowd-v0": _SHARED
    | {
        "steps": 8e6,
        "slots": 320,
        "shaping": {"type": "HerderReward", **_IMITATING},
        "overrides": {"task.horizon": 1200, "task.hold": 1e4},
    },
}


def seconds(function, *arguments, repeats=3):
    """The least of several calls, after one that compiles."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - began)
    return min(times[1:])


def throughput(label, worlds, settings):
    rates = []
    for algorithm in swarmsim.PPO, sb3.PPO:
        env = swarmsim.make_vec_env("Gather-v0", worlds, per_herder=True)
        model = algorithm("MlpPolicy", env, n_steps=32, **settings)
        rates.append(2**17 / seconds(model.learn, 2**17))
    return [
        f"PPO, {label}",
        "Stock SB3",
        *(f"{x:,.0f} steps/s" for x in rates),
        rates[0] / rates[1],
    ]


def repeat(step):
    """To keep the results would be to time the system's supply of fresh memory."""
    for _ in range(100):
        step()


def images():
    envs = swarmsim.SwarmVectorEnv("Gather-v0", 64, {"observation": swarmsim.TopDown()})
    env = swarmsim.SwarmEnv("Gather-v0", render_mode="rgb_array")
    envs.reset(seed=0), env.reset(seed=0)
    ours = 6400 / seconds(repeat, lambda: envs.step(np.zeros((64, 4))))
    frames = 100 / seconds(repeat, lambda: (env.step(np.zeros(4)), env.render()))
    return [
        "`TopDown` images",
        "Rendered frames",
        f"{ours:,.0f} steps/s",
        f"{frames:,.0f} steps/s",
        ours / frames,
    ]


def scoring():
    layers = torch.nn.Linear(42, 64), torch.nn.GELU(), torch.nn.Linear(64, 4)
    module = torch.nn.Sequential(*layers).requires_grad_(False)
    policies = module, lambda observation: module(torch.as_tensor(observation)).numpy()
    brief = {"task.horizon": 400}
    ours, singly = (
        seconds(lambda x=x: swarmsim.evaluate(x, "Gather-v0", 256, overrides=brief), repeats=1)
        for x in policies
    )
    return [
        "Scoring a torch module",
        "One episode at a time",
        f"{ours:.2f} s",
        f"{singly:.1f} s",
        singly / ours,
    ]


class Reached(Exception):
    pass


def time_to(task, seed, is_good, overrides):
    """Seconds of training until a checkpoint's summary `is_good`; infinite if none is."""
    spent, last = 0.0, None

    def follow(done, total, latest):
        nonlocal spent, last
        now = time.perf_counter()
        if last and last[1] == (latest and latest.step):
            spent += now - last[0]  # an interval with a validation in it is left out
        if latest and is_good(latest.summary):
            raise Reached
        last = time.perf_counter(), latest and latest.step

    with tempfile.TemporaryDirectory() as folder:
        try:
            swarmsim.train(task, folder, seed=seed, overrides=overrides, progress=follow)
        except Reached:
            return spent
    return float("inf")


def is_as_good(goal, summary):
    """Within the intervals of the released policy's scores, on the same episodes."""
    success, settling = summary["success_rate"]["value"], summary["settling_steps"]["value"]
    return success >= goal["success_rate"]["low"] and settling <= goal["settling_steps"]["high"]


def race(task, episodes, every, changes):
    released = RELEASED_POLICIES / f"{task}.npz"
    goal = swarmsim.evaluate(released, task, episodes, split="validation").summary
    watching = {"training.validation": {"episodes": episodes, "every": every}}
    old, reached = load_document(task) | {"training": RELEASED[task]}, partial(is_as_good, goal)
    ours = [time_to(task, seed, reached, watching | changes) for seed in SEEDS]
    with patch.object(algorithms, "PPO", sb3.PPO):
        theirs = [time_to(old, seed, reached, watching) for seed in SEEDS]
    medians = [statistics.median(each) for each in (ours, theirs)]
    cells = (
        f"{m:.1f} s ({min(x):.1f} to {max(x):.1f})"
        for m, x in zip(medians, (ours, theirs), strict=True)
    )
    return [
        f"To 0.1.0's score on {task}",
        "The recipe of 0.1.0, in stock SB3",
        *cells,
        medians[1] / medians[0],
    ]


def demo():
    """The second of two runs is timed, and its policy is scored on 1,000 episodes."""
    cells, times = [], []
    for source in ROOT, release_folder():
        for _ in range(2):
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "swarmsim", "demo", "--out", f"{folder}/demo"]
                began = time.perf_counter()
                subprocess.run(command, cwd=source, check=True, capture_output=True)
                spent = time.perf_counter() - began
                scores = swarmsim.evaluate(f"{folder}/demo", "Gather-v0", 1000).summary
        success, settling = (scores[name]["value"] for name in ("success_rate", "settling_steps"))
        cells.append(f"{spent:.1f} s, for {success:.1%} in {settling:.0f} steps")
        times.append(spent)
    return ["`swarmsim demo`", "That of 0.1.0", *cells, times[1] / times[0]]


def main():
    rows = [
        throughput("tanh, 4 epochs", 256, TANH),
        throughput("ReLU, 1 epoch", 128, RELU),
        images(),
        scoring(),
        race("Gather-v0", 200, 100_000, SPRINT | {"training.steps": 1.5e6}),
        race("Crowd-v0", 64, 250_000, {}),
        *([demo()] if release_folder() else []),
    ]
    table = markdown(
        ["Case", "Peer", "Ours", "Peer's", "Ratio"], [[*x[:-1], f"{x[-1]:.1f}×"] for x in rows]
    )
    machine = f"Measured with {torch.get_num_threads()} threads on an {processor()}."
    publish("docs/performance.md", "learning", f"{table}\n\n{machine}")


if __name__ == "__main__":
    main()
