"""Training runs and results, which are used again only if all that is behind them is the same."""

from functools import wraps
from pathlib import Path

import swarmsim
from benchmarks.common import ROOT
from benchmarks.keeping import kept_in
from swarmsim.config import formats
from swarmsim.config.documents import load_document
from swarmsim.experiments.dependencies import code_version
from swarmsim.policies.archives import read_archive
from swarmsim.support.digests import digest_of_data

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
        return kept_in(folder_of(task) / name, lambda: function(task, *data))

    return keeping


def trained(task, seed=0):
    """The best policy, and the steps and seconds of the whole run with its validation."""
    folder = folder_of(task) / f"seed-{seed}"
    best = swarmsim.train(task, folder, seed=seed, resume=folder.exists(), threads=1)
    progress, _ = read_archive(folder / "resume.npz", formats.RESUME)
    return best, {"steps": progress["steps"], "seconds": progress["seconds"]}
