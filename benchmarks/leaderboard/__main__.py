"""Train every recipe, ship the policies, and rebuild the leaderboard and the pictures.

Finished work is kept in runs/leaderboard, under a digest of the code and the recipe behind it.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from benchmarks.leaderboard import generalist, pages, pictures, runs, scores
from swarmsim.config.documents import builtin_tasks

RESEEDED, SEEDS = ("Crowd-v0", "Pen-v0", "Sort-v0"), range(5)


def main():
    tasks = builtin_tasks()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        general = pool.submit(generalist.scores)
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
        runs.ship(task, task)
    runs.ship(generalist.RECIPE, "generalist")
    pictures.draw()


if __name__ == "__main__":
    main()
