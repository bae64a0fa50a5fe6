"""Train the default recipe on tasks that it was not tuned for, and write its tables.

The tasks are those in configs/untuned, and from two generators the first draws on
which the heuristic wins 90% of 32 validation episodes. The recipe was developed on the named tasks'
validation episodes, and on draws from the seed 1,000 on. Each run has one thread. Its best
checkpoint, which validation picks, and its last one are scored on the test episodes.

Finished work is kept in runs/default-recipe, for as long as the package and the task stay the same.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, islice

import numpy as np

import swarmsim
from benchmarks.common import ROOT, markdown, publish
from benchmarks.keeping import kept_in
from benchmarks.zoned_tasks import drawn_with_zones
from swarmsim.config.documents import load_document
from swarmsim.experiments.dependencies import code_version
from swarmsim.support.digests import digest_of_data

DRAWN, EPISODES, HEURISTICS_EPISODES = 10, 1000, 200


def task_of(metre, second, herders=2, targets=5, size=25, speed=8, sigma=1, obstacles=()):
    """Gather-v0 and its kin, in units of which one of its own is so many."""
    start = {"type": "Disc", "radius": size * metre}
    fear = {"type": "HarmonicRepulsion", "target": "targets", "source": "herders"}
    return {
        "integrator": {"dt": 0.05 * second},
        "environment": {"goal_radius": 5 * metre, "obstacles": list(obstacles)},
        "populations": {
            "targets": {
                "type": "BrownianMotion",
                "count": targets,
                "sigma": sigma * metre / second**0.5,
                "start": start,
            },
            "herders": {
                "type": "SimpleIntegrators",
                "count": herders,
                "max_speed": speed * metre / second,
                "start": start,
            },
        },
        "interactions": {"fear": fear | {"strength": 3 / second, "range": 2.5 * metre}},
        "task": {"horizon": 2000 if not obstacles else 3000, "hold": 200},
    }


def terrain(rng, metre):
    angles = rng.uniform(0, 2 * np.pi) + np.array([0, 2.1, 4.2])
    outward = np.column_stack([np.cos(angles), np.sin(angles)]) * metre
    centres, across = outward * rng.uniform(11, 16, (3, 1)), outward[:, ::-1] * (-1, 1)
    sizes = rng.uniform(2, 4, 3)
    rocks = [
        {"type": "Circle", "center": centre.tolist(), "radius": float(size * metre)}
        for centre, size in zip(centres, sizes, strict=True)
    ]
    fences = [
        {
            "type": "Fence",
            "points": [(centre - 2 * size * side).tolist(), (centre + 2 * size * side).tolist()],
        }
        for centre, side, size in zip(centres, across, sizes, strict=True)
    ]
    return [("open", []), ("three rocks", rocks), ("three fences", fences)][rng.integers(3)]


def drawn(seed):
    rng = np.random.default_rng(seed)
    metre, second = (10 ** rng.uniform(-1.5, 1.5, 2)).tolist()
    herders = int(rng.integers(1, 7))
    targets = int(rng.integers(herders, 5 * herders + 1))
    size, speed, sigma = rng.uniform((15, 6, 0.2), (35, 20, 1.2)).round(1).tolist()
    name, obstacles = terrain(rng, metre)
    label = f"{herders} × {targets}, radius {size}, speed {speed}, σ {sigma}, {name}"
    label += f"; units {metre:.2g} and {second:.2g}"
    return label, task_of(metre, second, herders, targets, size, speed, sigma, obstacles)


def kept(task, name, measure):
    """What `measure` returns, given a folder of its own."""
    digest = digest_of_data([code_version(trains=True), load_document(task)])
    folder = ROOT / "runs" / "default-recipe" / digest / name
    return kept_in(folder.with_suffix(".json"), partial(measure, folder))


def success(policy, task, episodes, split="test"):
    return swarmsim.evaluate(policy, task, episodes, split=split).summary["success_rate"]["value"]


def heuristics(task, episodes, split):
    name = f"heuristic-{split}-{episodes}"
    return kept(task, name, lambda _: success("heuristic", task, episodes, split))


def solvable(draw):
    tasks = (each for each in map(draw, count()) if heuristics(each[1], 32, "validation") >= 0.9)
    return islice(tasks, DRAWN)


def scores(task, seed, folder):
    """A run that was cut short goes on, and then its time is not known."""
    began, resume = time.process_time(), folder.exists()
    best = swarmsim.train(task, folder, seed=seed, resume=resume, threads=1)
    seconds = None if resume else time.process_time() - began
    last = swarmsim.load_policy(folder / "final.npz")
    of_best = success(best, task, EPISODES)
    same = best.about["steps"] == last.about["steps"]
    return {
        "best": of_best,
        "last": of_best if same else success(last, task, EPISODES),
        "seconds": seconds,
    }


def row(seeds, labelled):
    label, task = labelled
    runs = [kept(task, f"seed-{n}", partial(scores, task, n)) for n in range(seeds)]
    cells = [", ".join(f"{100 * run[key]:.1f}" for run in runs) for key in ("best", "last")]
    cells.append(f"{100 * heuristics(task, HEURISTICS_EPISODES, 'test'):.1f}")
    seconds = [run["seconds"] for run in runs if run["seconds"]]
    cells.append(f"{np.median(seconds):.0f} s" if seconds else "")
    print(label, *cells, sep=" | ", flush=True)
    return [label, *cells]


def hard_tasks():
    yield from ((path.stem, path) for path in sorted((ROOT / "configs" / "untuned").glob("*.yaml")))
    yield from solvable(drawn_with_zones)


def gathers():
    for metre, second in (1e3, 1e-2), (1e-3, 60):
        yield f"Gather; units {metre:g} and {second:g}", task_of(metre, second)
    yield from islice(solvable(drawn), 4)


# Each table's tasks, and the number of training seeds.
TABLES = {"default-recipe": (hard_tasks, 3), "default-recipe-gathers": (gathers, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="runs at a time")
    workers = parser.parse_args().workers
    header = ["Task", "Best checkpoint", "Last", "Heuristic", "CPU time"]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for name, (tasks, seeds) in TABLES.items():
            rows = list(pool.map(partial(row, seeds), list(tasks())))
            publish("docs/training.md", name, markdown(header, rows))


if __name__ == "__main__":
    main()
