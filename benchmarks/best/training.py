"""The policies that are trained for this table. Finished work is kept in runs/best."""

import time

import swarmsim
from benchmarks.common import ROOT
from benchmarks.keeping import kept_in
from swarmsim.config import formats
from swarmsim.config.documents import load_document
from swarmsim.policies.archives import read_archive
from swarmsim.support.digests import digest_of, digest_of_data

RUNS = ROOT / "runs" / "best"
TUNED, RESIDUALS = ROOT / "configs" / "tuned", ROOT / "configs" / "residual"
# The population and the generations of `swarmsim evolve`.
EVOLVED = {
    "Sort-v0": (256, 200),
    "Crowd-v0": (64, 170),
    "Gather-v0": (1024, 700),
    "Inertial-v0": (256, 150),
    "Myopic-v0": (256, 150),
    "Myopic-v1": (128, 150),
    "Robots-v0": (128, 120),
    "Tracking-v0": (256, 150),
    "Drive-v0": (256, 100),
    "Obstacle-v0": (256, 100),
    "Lab-v0": (64, 60),
    "Maze-v0": (64, 80),
    "Maze-v1": (64, 60),
    "Cluttered-v0": (64, 30),
}
# These start from the default gains, and the others from the tuned ones.
FROM_DEFAULTS = "Maze-v1", "Cluttered-v0"


def kept(label, inputs, work):
    """What `work` returns for a new folder, unless it has been done for the same `inputs`."""
    folder = RUNS / f"{label}-{digest_of_data(inputs)}"

    def timed():
        began = time.process_time()
        return work(folder) | {"seconds": time.process_time() - began}

    return folder, kept_in(folder / "result.json", timed)


def _trained(path, has_learned, record):
    cost = f"{record['effort']} in {record['seconds']:.0f} s"
    return {"path": path if has_learned else None, "cost": cost}


def evolved(task):
    start = "assign" if task in FROM_DEFAULTS else TUNED / task / "assign.json"
    population, generations = EVOLVED[task]

    def work(folder):
        sizes = {"population": population, "generations": generations, "episodes": 64}
        swarmsim.evolve(start, task, folder / "evolved.json", **sizes)
        return {"effort": f"{generations} × {population:,} episodes"}

    inputs = [load_document(task), digest_of(start), population, generations]
    folder, record = kept(f"{task}/evolved", inputs, work)
    path = folder / "evolved.json"
    return _trained(path, swarmsim.load_policy(path).controller.weights, record)


def residual(task):
    recipe = RESIDUALS / f"{task}.yaml"

    def work(folder):
        swarmsim.train(recipe, folder / "run", resume=(folder / "run").exists(), threads=1)
        progress, _ = read_archive(folder / "run" / "resume.npz", formats.RESUME)
        return {"effort": f"{progress['steps'] / 1e6:.0f} M herder-steps"}

    folder, record = kept(f"{task}/residual", load_document(recipe), work)
    path = folder / "run" / "best.npz"
    return _trained(path, swarmsim.load_policy(path).about["steps"] > 0, record)
