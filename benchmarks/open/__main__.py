"""Score each open task's solver, its ablations and the trivial policies, for docs/benchmark.md.

    python -m benchmarks.open [TASK ...] [--train] [--episodes N]

A TASK is a name or its start, such as Evade. All play the same test episodes, and solvers are
certified as local. `--train` also trains each Easy task's recipe from seed 0, on one thread.

Finished work is kept in runs/open, under a digest of the code and the task behind it. Only the
named tasks' rows of the page are replaced.
"""

import argparse
import re
import time
from functools import partial

import swarmsim
from benchmarks.common import ROOT, markdown, publish
from benchmarks.keeping import kept_in
from benchmarks.open import clock
from benchmarks.open.ablations import ABLATIONS, Ablation
from swarmsim.config.documents import load_document, open_tasks
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.dependencies import code_version
from swarmsim.support.digests import digest_of, digest_of_data

PAGE = "docs/benchmark.md"
HEADER = ["Task", "Solver", "Ablated solver", "`idle`", "`random`", "Clock only", "Episodes"]
TRAINED_HEADER = ["Task", "Validation", "Test", "Episodes", "Herder-steps", "CPU seconds"]


def folder_of(task):
    digest = digest_of_data([code_version(trains=False), load_document(task)])
    return ROOT / "runs" / "open" / f"{task}-{digest}"


def kept(task, key, work):
    """What `work()` returns, or did return for the same task, code and key."""
    return kept_in(folder_of(task) / f"{digest_of_data(key)}.json", work)


def success(policy, task, episodes, **options):
    summary = swarmsim.evaluate(policy, task, episodes, **options).summary
    return METRICS["success_rate"].show(summary["success_rate"])


def ablated(ablation, task, episodes):
    gains = {f"task.heuristic.{name}": value for name, value in (ablation.gains or {}).items()}
    if gains:
        gains["task.heuristic.type"] = swarmsim.TaskConfig.load(task).task.heuristic_name
    overrides = gains | (ablation.overrides or {})
    work = partial(success, ablation.policy, task, episodes, overrides=overrides, local=True)
    return kept(task, [ablation, episodes], work)


def scripted_row(task, episodes):
    score = partial(ablated, task=task, episodes=episodes)
    ablations = ABLATIONS.get(task.partition("-")[0], {})
    return [
        score(Ablation()),
        "; ".join(f"{label}: {score(each)}" for label, each in ablations.items()),
        *(score(Ablation(policy=name)) for name in ("idle", "random")),
        kept(
            task,
            [digest_of(clock.__file__), episodes],
            lambda: success(clock.best_plan(task), task, episodes),
        ),
        f"{episodes:,}",
    ]


def trained_row(task, episodes):
    run = folder_of(task) / "run"

    def train():
        began = time.process_time()
        interrupted = run.exists()
        swarmsim.train(task, run, seed=0, resume=interrupted, threads=1)
        steps = swarmsim.TaskConfig.load(run / "config.yaml").training["steps"]
        return [f"{steps:,}", "Not timed" if interrupted else f"{time.process_time() - began:.0f}"]

    cost = kept(task, "train", train)
    scores = [
        kept(task, [split, episodes], partial(success, run, task, episodes, split=split))
        for split in ("validation", "test")
    ]
    return [*scores, f"{episodes:,}", *cost]


def publish_row(table, header, task, cells):
    """The table keeps the rows of the other tasks."""
    page = (ROOT / PAGE).read_text(encoding="utf-8")
    lines = re.search(f"<!-- {table} -->(.*)<!-- /{table} -->", page, re.DOTALL)[1].splitlines()
    rows = {row[0]: row for row in (line[2:-2].split(" | ") for line in lines)}
    rows[task] = [task, *cells]
    publish(PAGE, table, markdown(header, [rows[name] for name in open_tasks() if name in rows]))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*", default=[""])
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--episodes", type=int, default=500)
    options = parser.parse_args()
    for start in options.tasks:
        if not any(name.startswith(start) for name in open_tasks()):
            parser.error(f"no open task begins with {start!r}: {', '.join(open_tasks())}")
    for task in (name for name in open_tasks() if name.startswith(tuple(options.tasks))):
        publish_row("scripted", HEADER, task, scripted_row(task, options.episodes))
        if options.train and "-Easy-" in task:
            publish_row("trained", TRAINED_HEADER, task, trained_row(task, options.episodes))


if __name__ == "__main__":
    main()
