"""Running a sweep, and gathering its trials into one table."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from swarmsim.config.documents import Document, Overrides
from swarmsim.engine import default_backend, using_backend
from swarmsim.errors import ConfigError
from swarmsim.evaluation.tables import Table, table_of_results
from swarmsim.experiments.sweep_folder import SweepFolder
from swarmsim.experiments.sweep_seeds import trial_name
from swarmsim.experiments.trials import Trial, plan_trials
from swarmsim.experiments.workers import run_locally, run_on_ray, visible_gpus
from swarmsim.support.checks import check_count
from swarmsim.support.folders import MARKER, check_free, claim_folder, locked
from swarmsim.support.limits import allowed_cpus
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import TaskSource


def run_sweep(
    source: TaskSource,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    backend: str | None = None,
    overrides: Overrides | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Document:
    """Run the trials that `out` has no result for, and write results.csv and sweep.json.

    Args:
        source: A YAML file, a dict or a `TaskConfig`, with a `sweep` section.
        out: A new folder, or that of a sweep to go on with.
        workers: Local processes. By default one for each core, or for each GPU.
        ray: The address of a Ray cluster, to use instead.
        backend: `cpu`, `cuda` or `python`.
        overrides: Changes to the config, by dotted keys.
        progress: Is called with the trials done and the total.

    Returns:
        The content of sweep.json. A trial that failed has an `error` in its row.
    """
    config = TaskConfig.load(source, overrides)
    plan = partial(plan_trials, config)
    return run_trials(
        plan, config.name, out, workers=workers, ray=ray, backend=backend, progress=progress
    )


def run_trials(
    plan: Callable[[], list[Trial]],
    name: str,
    out: str | Path,
    *,
    workers: int | None,
    ray: str | None,
    backend: str | None,
    progress: Callable[[int, int], None] | None,
) -> Document:
    """As `run_sweep`, for the trials that `plan` gives once the arguments have been checked."""
    if ray is not None and workers is not None:
        raise ConfigError("give a number of workers or a Ray address, not both")
    on_gpus = (backend or default_backend()) == "cuda" and ray is None
    gpus = visible_gpus() if on_gpus else []
    workers = (len(gpus) or allowed_cpus()) if workers is None else workers
    check_count("workers", workers)
    path = Path(out)
    begun = (path / MARKER).exists() and all(_is_a_sweeps(each.name) for each in path.iterdir())
    if new := not (begun or (path / "sweep.json").exists()):
        check_free(path)
    with using_backend(backend):
        trials = plan()
    if new:
        claim_folder(path)
    with locked(path):
        folder = SweepFolder(path, name, trials)
        if earlier := folder.make_room():
            print(f"The table so far has other rows, and was moved to {earlier}.", file=sys.stderr)
        missing = list({t.key: t for t in trials if not folder.results[t.key]}.values())
        total, report = len(folder.results), progress or (lambda *_: None)
        folder.write_table()
        try:
            finishing = (
                run_on_ray(missing, ray) if ray and missing else run_locally(missing, workers, gpus)
            )
            with closing(finishing):  # type: ignore[type-var]
                report(total - len(missing), total)
                for done, (trial, result) in enumerate(finishing, total - len(missing) + 1):
                    folder.save(trial, result)
                    report(done, total)
        finally:
            content = folder.write_table()
    for row in content["rows"]:
        if "shortfall" in row:
            print(f"{trial_name(row)}: {row['shortfall']}", file=sys.stderr)
    return content


def _is_a_sweeps(name: str) -> bool:
    return name in ("trials", "results.csv", "methods.json") or name.startswith((".", "earlier-"))


def sweep_table(content: Document) -> Table:
    columns = content["columns"]
    rows = [([row["labels"].get(name, "") for name in columns], row) for row in content["rows"]]
    unfinished = " (unfinished)" if len(content["rows"]) < content["trials"] else ""
    return table_of_results(f"{content['task']}{unfinished}, with 95% intervals", columns, rows)
