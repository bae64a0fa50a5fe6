"""Train each task's recipe, ship the policies, and rebuild the leaderboard and pictures.

Runs that are already finished in runs/leaderboard are kept; delete one to train it again. One
whose recipe has changed since is refused. A task with no recipe lists its baselines alone.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product

import numpy as np
from PIL import Image

import swarmsim
from benchmarks.common import IMAGES, ROOT, markdown, processor, publish
from swarmsim.config.documents import builtin_tasks
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.metrics import METRICS
from swarmsim.evaluation.replay import film
from swarmsim.policies.archives import read_archive
from swarmsim.policies.loading import PRETRAINED_FOLDER

RUNS = ROOT / "runs" / "leaderboard"
EPISODES = 1000
GATHER_SEEDS = range(5)
LARGE = "Cluttered-v0", "Crowd-v0"
GAINS = [{"alpha": a, "delta": d} for a, d in product((5, 10, 20, 30), (0.75, 1, 1.25, 1.5))]
SUCCESS, SETTLING = METRICS["success_rate"], METRICS["settling_steps"]


def train(task, seed):
    folder = RUNS / f"{task}-{seed}"
    best = swarmsim.train(task, folder, seed=seed, resume=folder.exists())
    if seed == 0:
        best.save(PRETRAINED_FOLDER / f"{task}.npz")


def cost(task, seed):
    """The steps and wall time of the whole run, validation included."""
    progress, _ = read_archive(RUNS / f"{task}-{seed}" / "resume.npz")
    return [f"{progress['steps'] / 1e6:.1f} M", f"{progress['seconds']:.0f} s"]


def tuned_lama(task):
    """The gains with the best success, then settling, on validation episodes."""
    candidates = [{"type": "lama", **gains} for gains in GAINS]
    episodes = 64 if task in LARGE else 500
    results = swarmsim.evaluate(candidates, task, episodes, split="validation").results
    ranks = [
        (-r.values("success_rate").mean(), np.median(r.values("settling_steps"))) for r in results
    ]
    best = candidates[ranks.index(min(ranks))]
    return best | {"name": f"lama tuned (α {best['alpha']}, δ {best['delta']})"}


def rows(label, results, costs):
    baseline = results[0].summary["settling_steps"]["value"]
    return [
        [
            label,
            result.policy,
            SUCCESS.show(result.summary["success_rate"]),
            SETTLING.show(result.summary["settling_steps"]),
            f"{result.summary['settling_steps']['value'] / baseline:.2f}",
            *costs.get(result.policy, ["", ""]),
        ]
        for result in results
    ]


def score(task):
    heuristic = swarmsim.TaskConfig.load(task).task.heuristic
    policies = [heuristic, *([tuned_lama(task)] if heuristic == "lama" else []), "pretrained"]
    costs = {"pretrained": cost(task, 0)}
    for seed in GATHER_SEEDS[1:] if task == "Gather-v0" else ():
        policies.append(swarmsim.load_policy(RUNS / f"{task}-{seed}"))
        policies[-1].name = f"training seed {seed}"
        costs[policies[-1].name] = cost(task, seed)
    evaluation = swarmsim.evaluate(policies, task, EPISODES)
    table = rows(task, evaluation.results, costs)
    for group in evaluation.across_seeds:
        shown = (
            SUCCESS.show(group["summary"]["success_rate"]),
            SETTLING.show(group["summary"]["settling_steps"]),
        )
        table.append([task, "interquartile mean of the seeds", *shown, "", "", ""])
    return table


def baselines(task):
    heuristic = swarmsim.TaskConfig.load(task).task.heuristic
    results = swarmsim.evaluate([heuristic, "idle", "random"], task, EPISODES).results
    rates = [SUCCESS.show(each.summary["success_rate"]) for each in results]
    settling = SETTLING.show(results[0].summary["settling_steps"])
    return [task, results[0].policy, rates[0], settling, *rates[1:]]


def publish_baselines(table):
    header = ["Task", "Heuristic", "Success", "Median settling steps", "`idle`", "`random`"]
    publish("docs/leaderboard.md", "baselines", markdown(header, table))


def transfer():
    larger = {"populations.herders.count": 30, "populations.targets.count": 900}
    results = swarmsim.evaluate(
        ["lama", "pretrained"], "Crowd-v0", 128, overrides=larger, batch_size=64
    ).results
    return rows("Crowd-v0 at 30 × 900 (128 episodes)", results, {})


def pictures():
    learned = swarmsim.load_policy("pretrained", "Crowd-v0")
    learned.name = "learned"
    small = {"renderer.size": 360, "task.horizon": 1000}
    swarmsim.record_video(
        [learned, "lama"], "Crowd-v0", IMAGES / "crowd.gif", every=8, fps=20, overrides=small
    )
    for task in builtin_tasks():
        config = swarmsim.TaskConfig.load(task, {"renderer.size": 360})
        frames = film(Episodes(swarmsim.Task(config), swarmsim.load_policy("heuristic", config)), 1)
        *_, frame = islice(frames, 90)
        Image.fromarray(frame).save(IMAGES / f"{task}.png", optimize=True)


def main():
    tasks = [each for each in builtin_tasks() if swarmsim.TaskConfig.load(each).training]
    runs = [(task, 0) for task in tasks] + [("Gather-v0", seed) for seed in GATHER_SEEDS[1:]]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(train, *zip(*runs, strict=True)))
        extra = pool.submit(transfer)
        table = [row for each in pool.map(score, tasks) for row in each] + extra.result()
        publish_baselines(list(pool.map(baselines, sorted(set(builtin_tasks()) - set(tasks)))))
    header = [
        "Task",
        "Policy",
        "Success",
        "Median settling steps",
        "Ratio",
        "Herder-steps",
        "Training time",
    ]
    machine = f"Each run had one core of an {processor()}."
    publish("docs/leaderboard.md", "leaderboard", f"{markdown(header, table)}\n\n{machine}")

    by_name = {(row[0], row[1]): row for row in table}
    headline = []
    for task in "Drive-v0", "Gather-v0", "Crowd-v0", "Obstacle-v0":
        lama, learned = by_name[task, "lama"], by_name[task, "pretrained"]
        scores = (f"{row[2].split()[0]} in {row[3].split()[0]} steps" for row in (lama, learned))
        headline.append([task, *scores, learned[6]])
    publish(
        "README.md",
        "headline",
        markdown(["Task", "`lama`", "`pretrained`", "Training time"], headline),
    )
    pictures()


if __name__ == "__main__":
    main()
