"""Scoring an entry again, from its policies."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmsim.config.imports import searching
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.evaluation.tables import Table
from swarmsim.experiments.benchmark.entries import Entry
from swarmsim.experiments.benchmark.planning import plan_scoring
from swarmsim.experiments.benchmark.protocol import Protocol
from swarmsim.experiments.benchmark.running import Progress, result_of, run_all
from swarmsim.experiments.trials import Trial

# Another processor may round differently, and so play some episodes out another way. An entry is
# refuted if the changes, in all or in any one run, are so one-sided as to have less of a chance.
_REFUTING_CHANCE = 0.005


class Verdict(NamedTuple):
    """Whether an entry `holds` when it is scored again, and the `table` that shows it."""

    holds: bool
    table: Table


def verify_entry(
    entry: str | Path,
    out: str | Path | None = None,
    *,
    benchmark: str | Path | None = None,
    trust: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
) -> Verdict:
    """Score an entry's policies again, and compare each episode's outcome with the one claimed.

    Args:
        entry: Its folder.
        out: A folder for the trials, so as to go on after an interruption.
        benchmark: The file of its benchmark, unless that is the open one.
        trust: Whether to run the Python modules that the entry holds.
        workers: Local processes. By default one for each core, or for each GPU.
        ray: The address of a Ray cluster, to use instead.
        backend: `cpu`, `cuda` or `python`.
        progress: Is called with the trials done and the total.

    Returns:
        Whether it `holds`, and a `table` with a row for each policy.
    """
    protocol, claimed = Protocol.read(benchmark), Entry.read(entry)
    claimed.check_against(protocol)
    if (code := [file for file in claimed.files if file.startswith("code/")]) and not trust:
        advice = "if you have read and trust it, pass --trust or trust=True"
        raise ConfigError(f"{claimed.folder} needs to run {', '.join(code)}; {advice}")
    trials: list[Trial] = []

    def plan() -> list[Trial]:
        for name, task in claimed.tasks.items():
            policies = {run.seed: str(claimed.folder / run.policy) for run in task.runs}
            trials.extend(plan_scoring(policies, name, protocol).trials)
        return trials

    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(searching([claimed.folder.absolute() / "code"] if code else []))
        run_all(
            plan, protocol, folder, workers=workers, ray=ray, backend=backend, progress=progress
        )
        found = [[row["success"] for row in result_of(folder, x)["episodes"]] for x in trials]
    return _verdict(claimed, np.array(found))


def _verdict(claimed: Entry, found: Array) -> Verdict:
    runs = [(name, run) for name, task in claimed.tasks.items() for run in task.runs]
    said = np.array([run.outcomes for _, run in runs])
    chances = [len(runs) * chance for chance in map(_chance_of_changes, said, found)]
    holds = min(*chances, _chance_of_changes(said, found)) > _REFUTING_CHANCE
    labels = [[name, "–" if run.seed is None else str(run.seed)] for name, run in runs]
    rows = [
        [*cells, f"{old.mean():.1%}", f"{new.mean():.1%}", f"{np.sum(old != new):,}"]
        for cells, old, new in [*zip(labels, said, found, strict=True), (["all", ""], said, found)]
    ]
    how = "exactly" if (said == found).all() else "within chance, but not exactly"
    title = f"{claimed.label}, scored again: it {f'holds {how}' if holds else 'does not hold'}"
    header = ["task", "seed", "claimed", "found", "episodes that differ"]
    return Verdict(holds, Table(title, header, rows, labels=2))


def _chance_of_changes(said: Array, found: Array) -> float:
    """That they would lean so far to one side, by McNemar's exact test."""
    from scipy.special import bdtr

    lost, gained = int(np.sum(said > found)), int(np.sum(said < found))
    return float(2 * bdtr(min(lost, gained), lost + gained, 0.5))
