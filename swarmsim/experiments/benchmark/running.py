"""Entering a benchmark: its trials are run as a sweep, and gathered into an entry."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.errors import ConfigError, TrialError
from swarmsim.evaluation.tables import HEADLINE
from swarmsim.experiments.benchmark.entries import (
    ENTRY_FILE,
    ENTRY_FOLDER,
    Entry,
    EntryRun,
    EntryTask,
)
from swarmsim.experiments.benchmark.planning import Planned, RecipeFile, plan_scoring, plan_training
from swarmsim.experiments.benchmark.protocol import UNLIMITED, Protocol
from swarmsim.experiments.sweep_seeds import history_of, trial_name
from swarmsim.experiments.sweeps import run_trials
from swarmsim.experiments.trials import Trial
from swarmsim.policies.network import Saved
from swarmsim.support.digests import digest_of
from swarmsim.support.files import write_text, writing
from swarmsim.support.folders import file_name, locked
from swarmsim.training.run_folder import library_versions

Progress = Callable[[int, int], None]


def run_benchmark(
    recipe: str | Path | Mapping[str, Any] | None,
    out: str | Path,
    *,
    policy: Any = None,
    budget: str | float | None = None,
    tasks: Iterable[str] | None = None,
    name: str | None = None,
    benchmark: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
) -> Entry:
    """Train and score a recipe on a benchmark, or score a given policy, and write `out`/entry.

    Args:
        recipe: A YAML file or a dict, with a `training` section. None, if a policy is given.
        out: A new folder, or that of a run to go on with.
        policy: A saved policy or a controller. In a path, `{task}` and `{seed}` are filled in.
        budget: `2M` or `20M` herder-steps, or `unlimited`. By default the least, for a recipe.
        tasks: The names of some tasks, or their first words, for a partial entry.
        name: That of the entry; by default the recipe's or the policy's.
        benchmark: A file from `freeze_benchmark`, in place of the open benchmark.
        workers: Local processes. By default one for each core, or for each GPU.
        ray: The address of a Ray cluster, to use instead.
        backend: `cpu`, `cuda` or `python`.
        progress: Is called with the trials done and the total.
    """
    if (recipe is None) == (policy is None):
        raise ConfigError("give a recipe or a policy, and not both")
    protocol, out = Protocol.read(benchmark), Path(out)
    chosen = protocol.chosen(tasks)
    file = None if recipe is None else RecipeFile.read(recipe)
    limit = protocol.budget(budget if file or budget else UNLIMITED)
    if limit and not file:
        raise ConfigError("a given policy's training cannot be counted, so its budget is unlimited")
    planned: dict[str, Planned] = {}

    def plan() -> list[Trial]:
        for task in chosen:
            planned[task] = (
                plan_training(file, task, protocol, limit)
                if file
                else plan_scoring(_filled_in(policy, task, protocol), task, protocol)
            )
        return [trial for each in planned.values() for trial in each.trials]

    run_all(plan, protocol, out, workers=workers, ray=ray, backend=backend, progress=progress)
    about = {
        "name": name or (file.name if file else _name_of(policy)),
        "description": file and file.description,
        "benchmark": protocol.name,
        "budget": limit,
        "lacks": [task for task in protocol.names if task not in chosen],
    }
    with locked(out):
        _write_entry(out, about, planned, protocol)
    (entry := Entry.read(out)).check_against(protocol)
    return entry


def _name_of(policy: Any) -> str:
    if isinstance(policy, Mapping):
        return str(policy.get("name") or policy.get("type"))
    if isinstance(policy, str | Path):
        return str(policy)
    return str(getattr(policy, "name", type(policy).__name__))


def _filled_in(policy: Any, task: str, protocol: Protocol) -> dict[int | None, Any]:
    if not isinstance(policy, str | Path):
        return {None: policy}
    path = str(policy).replace("{task}", task)
    if "{seed}" not in path:
        return {None: path}
    return {seed: path.replace("{seed}", str(seed)) for seed in protocol.seeds}


def run_all(plan: Callable[[], list[Trial]], protocol: Protocol, out: Path, **options: Any) -> None:
    rows = run_trials(plan, protocol.name, out, **options)["rows"]
    if failed := [f"{trial_name(row)}: {row['error']}" for row in rows if "error" in row]:
        raise TrialError("\n".join(["Trials failed; run it again to retry them.", *failed]))


def result_of(out: Path, trial: Trial) -> dict[str, Any]:
    return formats.TRIAL.read(out / "trials" / f"{trial.key}.json")


def _write_entry(
    out: Path, about: dict[str, Any], planned: dict[str, Planned], protocol: Protocol
) -> None:
    """Its JSON is written last. The sweep has set aside any earlier entry of other trials."""
    folder, tasks, files = out / ENTRY_FOLDER, {}, set()
    for task, (trials, aids, steps) in planned.items():
        runs = [_kept(trial, out, folder) for trial in trials]
        recipe = trials[0].config.get("training")
        if steps and recipe:  # as they were taken, in whole rollouts
            taken = max(run.history[-1]["step"] for run in runs)
            steps = steps | {"learning": steps["learning"] * taken // recipe["steps"]}
        digest = protocol.digest(task)
        tasks[task] = EntryTask(digest=digest, aids=aids, steps=steps, recipe=recipe, runs=runs)
        files |= {run.policy for run in runs}
        for module, source in (item for trial in trials for item in trial.modules.items()):
            if source is not None and "." not in module:
                write_text(folder / (file := f"code/{module}.py"), source)
                files.add(file)
    digests = {file: digest_of(folder / file) for file in sorted(files)}
    entry = Entry(**about, versions=library_versions(), files=digests, tasks=tasks)
    formats.ENTRY.write(folder / ENTRY_FILE, entry.to_config())


def _kept(trial: Trial, out: Path, folder: Path) -> EntryRun:
    """Put a trial's policy into the entry's folder, and describe its run."""
    task, seed = trial.labels["task"], trial.labels["seed"]
    file = f"policies/{file_name(task)}" + f"-seed-{seed}" * (seed is not None)
    file += ".json" if isinstance(trial.policy, dict) else ".npz"
    if isinstance(trial.policy, Saved):
        trial.policy.save(folder / file)
    elif trial.policy:
        formats.CONTROLLER.write(folder / file, {"controller": trial.policy})
    else:
        with writing(folder / file):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(out / "trials" / trial.key / "best.npz", folder / file)
    result = result_of(out, trial)
    history = [
        {"step": each["step"], "summary": {name: each["summary"][name] for name in HEADLINE}}
        for each in history_of(trial.key, out)
    ]
    solved = "".join(str(int(row["success"])) for row in result["episodes"])
    summary = result["summary"]
    return EntryRun(seed=seed, policy=file, solved=solved, summary=summary, history=history)
