"""Running a sweep, and gathering its trials into one table."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from swarmsim.checks import check_count
from swarmsim.errors import ConfigError
from swarmsim.evaluation.results import flatten
from swarmsim.evaluation.tables import Table, summary_table
from swarmsim.experiments.trials import Trial, plan_trials, unpack_run
from swarmsim.experiments.workers import run_locally, run_on_ray
from swarmsim.files import claim_folder, read_json, write_csv, write_json, writing
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import TaskSource


def run_sweep(
    source: TaskSource,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Run the trials that `out` has no result for, and write results.csv and sweep.json.

    Returns the content of sweep.json. A trial that failed has an `error` in its row.
    """
    if ray is not None and workers is not None:
        raise ConfigError("give a number of workers or a Ray address, not both")
    workers = os.cpu_count() or 1 if workers is None else workers
    check_count("workers", workers)
    config = TaskConfig.load(source, overrides)
    trials = plan_trials(config)
    folder = Path(out) if (Path(out) / "sweep.json").exists() else claim_folder(out)
    keys = [trial.key for trial in trials]
    results = {key: _saved(folder, key) for key in keys}
    missing = list(
        {key: t for key, t in zip(keys, trials, strict=True) if not results[key]}.values()
    )

    _write_table(folder, config, trials, results)
    try:
        finishing = run_on_ray(missing, ray) if ray and missing else run_locally(missing, workers)
        with closing(finishing):  # type: ignore[type-var]
            if progress:
                progress(len(results) - len(missing), len(results))
            for done, (trial, result) in enumerate(finishing, len(results) - len(missing) + 1):
                results[trial.key] = _save(folder, trial, result)
                if progress:
                    progress(done, len(results))
    finally:
        content = _write_table(folder, config, trials, results)
    return content


def _saved(folder: Path, key: str) -> dict[str, Any]:
    """Empty for a trial that is still to do, or that failed and gets another try."""
    path = folder / "trials" / f"{key}.json"
    result = read_json(path) if path.exists() else {}
    return {"summary": result["summary"]} if "summary" in result else {}


def _save(folder: Path, trial: Trial, result: dict[str, Any]) -> dict[str, Any]:
    if "run" in result:
        with writing(folder / "trials" / trial.key):
            unpack_run(result.pop("run"), folder / "trials" / trial.key)
    about = {"labels": trial.labels, "config": trial.config}
    write_json(folder / "trials" / f"{trial.key}.json", about | result)
    return {name: value for name, value in result.items() if name != "episodes"}


def _write_table(
    folder: Path, config: TaskConfig, trials: list[Trial], results: dict[str, Any]
) -> dict[str, Any]:
    """Only the present config's trials are listed, so no row is ever stale."""
    rows = [
        {"trial": key, "labels": trial.labels, "episodes": trial.episodes, **results[key]}
        for trial in trials
        if results[key := trial.key]
    ]
    columns = list({name: None for trial in trials for name in trial.labels})
    content = {"task": config.name, "trials": len(trials), "columns": columns, "rows": rows}
    write_json(folder / "sweep.json", content)
    write_csv(folder / "results.csv", (_tidy(row, columns) for row in rows))
    return content


def _tidy(row: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    return {
        **{name: row["labels"].get(name) for name in columns},
        "trial": row["trial"],
        "status": "failed" if "error" in row else "done",
        "episodes": row["episodes"],
        **flatten(row.get("summary", {})),
        "error": row.get("error"),
    }


def sweep_table(content: dict[str, Any]) -> Table:
    columns = content["columns"]
    rows = (
        ([row["labels"].get(name, "") for name in columns], row.get("summary"))
        for row in content["rows"]
    )
    return summary_table(f"{content['task']}, with 95% intervals", columns, rows)
