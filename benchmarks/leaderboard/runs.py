"""Training runs and results, which are used again only if all that is behind them is the same."""

import json
from functools import wraps
from pathlib import Path

import swarmsim
from benchmarks.common import ROOT
from swarmsim.config import formats
from swarmsim.config.documents import load_document
from swarmsim.experiments.dependencies import code_version
from swarmsim.policies.archives import read_archive
from swarmsim.support.digests import digest_of_data
from swarmsim.support.files import write_text

_SOURCES = [path.read_text() for path in sorted((ROOT / "benchmarks").glob("leaderboard/*.py"))]
_SOURCES.append((ROOT / "benchmarks" / "default_recipe.py").read_text())
# The steps and seconds for which each shipped policy trained.
COSTS = Path(__file__).with_name("costs.json")


def folder_of(task):
    digest = digest_of_data([code_version(trains=True), load_document(task)])
    return ROOT / "runs" / "leaderboard" / f"{Path(task).stem}-{digest}"


def kept(function):
    """For a function of a task and some plain data, which returns what JSON can hold."""

    @wraps(function)
    def keeping(task, *data):
        name = f"{function.__name__}-{digest_of_data([_SOURCES, data])}.json"
        if not (path := folder_of(task) / name).exists():
            write_text(path, json.dumps(function(task, *data)))
        return json.loads(path.read_text())

    return keeping


def trained(task, seed=0):
    """The best policy, and the steps and seconds of the whole run with its validation."""
    folder = folder_of(task) / f"seed-{seed}"
    best = swarmsim.train(task, folder, seed=seed, resume=folder.exists(), threads=1)
    progress, _ = read_archive(folder / "resume.npz", formats.RESUME)
    return best, {"steps": progress["steps"], "seconds": progress["seconds"]}
