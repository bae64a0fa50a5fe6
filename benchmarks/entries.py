"""Make our entries of the open benchmark, and rebuild its leaderboard from all those in entries/.

    python -m benchmarks.entries            train and score what is missing, and rebuild the page
    python -m benchmarks.entries --page     only rebuild the page
    python -m benchmarks.entries --freeze   only freeze the open tasks anew, until they are released

Ours are each recipe of configs/benchmark at each budget, and the tasks' solvers. Finished trials
are kept in runs/entries, so it goes on after an interruption.
"""

import argparse
import shutil

import swarmsim
from benchmarks.common import ROOT, publish
from swarmsim.config.documents import open_tasks
from swarmsim.experiments.benchmark.protocol import OPEN_BENCHMARK, Protocol, budget_label

RECIPES = sorted((ROOT / "configs" / "benchmark").glob("*.yaml"))


def enter(root, benchmark=None):
    runs = {"solvers": {"recipe": None, "policy": "heuristic", "name": "The tasks' solvers"}}
    for budget in Protocol.read(benchmark).budgets:
        for recipe in RECIPES:
            runs[f"{recipe.stem}-{budget_label(budget)}"] = {"recipe": recipe, "budget": budget}
    for name, options in runs.items():
        out = root / "runs" / "entries" / name
        entry = swarmsim.run_benchmark(out=out, benchmark=benchmark, **options)
        shutil.copytree(entry.folder, root / "entries" / name, dirs_exist_ok=True)
        print(f"{entry.label}: {entry.cell()}", flush=True)


def page(root, benchmark=None):
    if not (entries := sorted(root.glob("entries/*/"))):
        return "There are no entries yet."
    return swarmsim.leaderboard(entries, benchmark=benchmark)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--page", action="store_true")
    only.add_argument("--freeze", action="store_true")
    options = parser.parse_args()
    if options.freeze:
        OPEN_BENCHMARK.unlink(missing_ok=True)
        print(swarmsim.freeze_benchmark(open_tasks(), OPEN_BENCHMARK))
        return
    if not options.page:
        enter(ROOT)
    publish("docs/benchmark.md", "entries", page(ROOT))


if __name__ == "__main__":
    main()
