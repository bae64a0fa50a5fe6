"""Train every recipe, ship the policies, and rebuild the leaderboard and the pictures.

Finished work is kept in runs/leaderboard, under a digest of the code and the recipe behind it.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from benchmarks.leaderboard import generalist, pages, pictures, runs, scores
from swarmsim.config.documents import builtin_tasks
from swarmsim.policies.loading import GENERALIST, PRETRAINED_FOLDER

RESEEDED, SEEDS = ("Crowd-v0", "Pen-v0", "Sort-v0"), range(5)


def main():
    tasks = builtin_tasks()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        general = pool.submit(generalist.scores, generalist.RECIPE)
        boards = {task: pool.submit(scores.board, task) for task in tasks}
        seeds = {
            task: [pool.submit(scores.learned, task, n) for n in SEEDS[1:]] for task in RESEEDED
        }
        boards = {task: each.result() for task, each in boards.items()}
        seeds = {
            task: [boards[task]["learned"], *(each.result() for each in later)]
            for task, later in seeds.items()
        }
        pages.write(boards, seeds, general.result())
    for task in tasks:
        runs.trained(task)[0].save(PRETRAINED_FOLDER / f"{task}.npz")
    generalist.policy().save(PRETRAINED_FOLDER / f"{GENERALIST}.npz")
    pictures.draw()


if __name__ == "__main__":
    main()
