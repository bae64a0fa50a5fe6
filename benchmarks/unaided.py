"""Train the recipes of configs/unaided on three seeds, and score each run on the test episodes.

Each run has one thread, and its time is CPU time, with validation. Finished runs are kept in
runs/unaided until the recipe or the package changes. With names of tasks, it only trains those.
"""

import shutil
import sys
import time
from functools import partial

import swarmsim
from benchmarks.common import ROOT, markdown, processor, publish
from benchmarks.keeping import kept_in
from swarmsim.config.documents import load_document
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.dependencies import code_version
from swarmsim.support.digests import digest_of_data

TASKS, SEEDS, EPISODES = ("Gather", "Sort", "Crowd"), (0, 1, 2), 1000
SHOWN = "success_rate", "settling_steps"


def scores_of(policy, task):
    summary = swarmsim.evaluate(policy, f"{task}-v0", EPISODES).summary
    return {name: summary[name] for name in SHOWN}


def trained(task, seed):
    """The run's folder, and the seconds that it took."""
    recipe = ROOT / "configs" / "unaided" / f"{task}.yaml"
    digest = digest_of_data([code_version(trains=True), load_document(recipe)])
    folder = ROOT / "runs" / "unaided" / f"{task}-{digest}" / f"seed-{seed}"

    def train():
        shutil.rmtree(folder, ignore_errors=True)  # a resumed run would not equal an unbroken one
        began = time.process_time()
        swarmsim.train(recipe, folder, seed=seed, threads=1)
        return time.process_time() - began

    return folder, kept_in(folder / "seconds.json", train)


def cells(scores, rival):
    ratio = scores["settling_steps"]["value"] / rival["settling_steps"]["value"]
    return [*(METRICS[name].show(scores[name]) for name in SHOWN), f"{ratio:.2f}"]


def rows_of(task):
    rival = scores_of(ROOT / "configs" / "tuned" / f"{task}-v0" / "assign.json", task)
    yield [f"{task}-v0", "Tuned `assign`", *cells(rival, rival), ""]
    for seed in SEEDS:
        folder, seconds = trained(task, seed)
        scores = kept_in(folder / "test.json", partial(scores_of, folder, task))
        yield ["", f"Learned, seed {seed}", *cells(scores, rival), f"{seconds:.0f} s"]


def main(tasks):
    for task in tasks or TASKS:
        for seed in SEEDS:
            print(*trained(task, seed), flush=True)
    if not tasks:
        header = [
            "Task",
            "Policy",
            "Success",
            "Median settling steps",
            "Over `assign`'s",
            "Training",
        ]
        table = markdown(header, [row for task in TASKS for row in rows_of(task)])
        publish(
            "docs/learning.md", "unaided", f"{table}\n\nTimes are on one core of {processor()}."
        )


if __name__ == "__main__":
    main(sys.argv[1:])
