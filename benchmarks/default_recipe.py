"""Train the default recipe on tasks that are drawn at random, two at a time."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice

import numpy as np

import swarmsim
from benchmarks.common import markdown, publish
from swarmsim.evaluation.metrics import METRICS

DRAWN, EPISODES = 10, 200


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


def is_solvable(task):
    scores = swarmsim.evaluate("lama", task, 32, split="validation").summary
    return scores["success_rate"]["value"] >= 0.9


def row(label, task):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        policy = swarmsim.train(task, folder, threads=1)
        seconds = time.perf_counter() - began
    learned, lama = (
        each.summary for each in swarmsim.evaluate([policy, "lama"], task, EPISODES).results
    )
    cells = [METRICS["success_rate"].show(each["success_rate"]) for each in (learned, lama)]
    print(label, *cells, seconds, flush=True)
    return [label, *cells, f"{seconds:.0f} s"]


def main():
    gathers = [
        (f"Gather; units {m:g} and {s:g}", task_of(m, s)) for m, s in ((1e3, 1e-2), (1e-3, 60))
    ]
    solvable = (each for each in map(drawn, count()) if is_solvable(each[1]))
    tasks = [*gathers, *islice(solvable, DRAWN)]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        rows = list(pool.map(row, *zip(*tasks, strict=True)))
    header = ["Task", "Learned", "`lama`", "Training time"]
    publish("docs/training.md", "default-recipe", markdown(header, rows))


if __name__ == "__main__":
    main()
