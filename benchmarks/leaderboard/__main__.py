"""Train and ship every recipe's policy, tune the heuristics, and score them all.

Finished work is kept in runs/leaderboard, under a digest of the code and the recipe behind it.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from benchmarks.leaderboard import generalist, pages, pictures, runs, scores, tuning
from swarmsim.config.documents import builtin_tasks
from swarmsim.policies.loading import GENERALIST, PRETRAINED_FOLDER

RESEEDED, SEEDS = ("Crowd-v0", "Pen-v0", "Sort-v0"), range(5)


def train(pool):
    """Ship a policy for each task and one for all, and draw them."""
    general = pool.submit(generalist.scores, generalist.RECIPE)
    seeds = {
        task: [pool.submit(scores.learned, task, n) for n in (SEEDS if task in RESEEDED else [0])]
        for task in builtin_tasks()
    }
    seeds = {task: [each.result() for each in futures] for task, futures in seeds.items()}
    pages.write_training({task: seeds[task] for task in RESEEDED}, general.result())
    costs = {}
    for task in seeds:
        policy, costs[task] = runs.trained(task)
        policy.save(PRETRAINED_FOLDER / f"{task}.npz")
    runs.COSTS.write_text(json.dumps(costs, indent=1) + "\n")
    generalist.policy().save(PRETRAINED_FOLDER / f"{GENERALIST}.npz")
    pictures.draw()


def tune(pool):
    """Each heuristic that has no file in configs/tuned."""
    pairs = [(task, kind) for task, kinds in tuning.STARTS.items() for kind in kinds]
    list(pool.map(tuning.tune, *zip(*pairs, strict=True)))


def score(pool):
    tasks = builtin_tasks()
    pages.write_scores(dict(zip(tasks, pool.map(scores.board, tasks), strict=True)))


def main():
    parts = {each.__name__: each for each in (train, tune, score)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for name in parser.parse_args().only:
            parts[name](pool)


if __name__ == "__main__":
    main()
