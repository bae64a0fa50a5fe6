"""Commands that score policies."""

import json
from pathlib import Path
from typing import Annotated

import typer

from swarmsim import evaluation
from swarmsim.cli.common import (
    POLICY_HELP,
    Assignments,
    BackendOption,
    FileArgument,
    NewFolder,
    RayAddress,
    TableStyle,
    TaskArgument,
    Threads,
    Trust,
    Workers,
    load_config,
    note,
    parse_policy,
    progress_bar,
)
from swarmsim.config.documents import parse_assignments
from swarmsim.evaluation.tables import as_text
from swarmsim.support.folders import check_free, claim_folder

_COMPARING = "Repeat it to compare, or give names as in '{ours: runs/a, baseline: lama}'."


def evaluate(
    task: TaskArgument,
    policy: Annotated[list[str], typer.Option(help=f"{POLICY_HELP} {_COMPARING}")],
    episodes: Annotated[int | None, typer.Option(min=1, help="100, or all of a suite's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Picks the episodes; 0.")] = None,
    split: Annotated[str, typer.Option(help="test or validation.")] = "test",
    batch_size: Annotated[int | None, typer.Option(min=1, help="Changes only the speed.")] = None,
    budget: Annotated[int | None, typer.Option(min=0, help="Model calls for each action.")] = None,
    strict: Annotated[bool, typer.Option(help="Going over the budget fails an episode.")] = True,
    stochastic: Annotated[
        bool, typer.Option("--stochastic", help="Let SB3 models sample.")
    ] = False,
    local: Annotated[
        bool, typer.Option("--local", help="Run policies on one herder's percept at a time.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
    out: NewFolder = None,
    threads: Threads = 1,
    backend: BackendOption = "cpu",
    trust: Trust = False,
    assignments: Assignments = None,
) -> None:
    """Score policies on the same fixed episodes."""
    if out:
        check_free(out)
    with progress_bar("episodes") as progress:
        result = evaluation.evaluate(
            [parse_policy(each) for each in policy],
            task,
            episodes,
            seed,
            split=split,
            overrides=parse_assignments(assignments or []),
            batch_size=batch_size,
            threads=threads,
            backend=backend,
            budget=budget,
            strict=strict,
            deterministic=not stochastic,
            local=local,
            trust=trust,
            progress=progress,
        )
    typer.echo(json.dumps(result.to_dict()) if as_json else str(result))
    if out:
        result.save(claim_folder(out))
        note(f"Wrote {out}")


def suite(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(help="The JSON file to write.")],
    validation: Annotated[int, typer.Option(min=1, help="Episodes for choosing.")] = 200,
    test: Annotated[int, typer.Option(min=1, help="Episodes for reporting.")] = 1000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    assignments: Assignments = None,
) -> None:
    """Freeze a task, its recipe and its episodes in a file that serves as TASK."""
    from swarmsim.experiments.freezing import write_suite

    config = load_config(task, assignments)
    note(f"Wrote {write_suite(config, out, validation=validation, test=test, seed=seed)}")


def test(
    file: FileArgument,
    name: Annotated[str | None, typer.Option(help="The first test, unless given.")] = None,
    out: NewFolder = None,
    trust: Trust = False,
    assignments: Assignments = None,
) -> None:
    """Run one of the tests in a config's tests section."""
    from swarmsim.experiments.named_tests import results_table, run_test

    with progress_bar("cases") as progress:
        config = load_config(file, assignments)
        folder, content = run_test(config, name, out, trust=trust, progress=progress)
    typer.echo(as_text(results_table(content)))
    note(f"Wrote {folder}")


def sweep(
    file: FileArgument,
    out: Annotated[Path, typer.Option(help="A new folder, or that of a sweep to go on with.")],
    workers: Workers = None,
    ray: RayAddress = None,
    backend: BackendOption = "cpu",
    assignments: Assignments = None,
) -> None:
    """Run the trials of a config's sweep section, and write one table."""
    from swarmsim.experiments.sweep_seeds import seeds_tables, trial_name
    from swarmsim.experiments.sweeps import run_sweep, sweep_table

    with progress_bar("trials") as progress:
        config = load_config(file, assignments)
        content = run_sweep(
            config, out, workers=workers, ray=ray, backend=backend, progress=progress
        )
    for each in sweep_table(content), *seeds_tables(content, out):
        typer.echo(as_text(each))
    note(f"Wrote {out / 'results.csv'}")
    if failed := [row for row in content["rows"] if "error" in row]:
        for row in failed:
            note(f"Failed: {trial_name(row)}: {row['error']}")
        raise typer.Exit(1)


def report(
    folder: Annotated[Path, typer.Argument(help="A run, evaluation, test or sweep.")],
) -> None:
    """Write one self-contained HTML page of a folder's results."""
    from swarmsim.experiments.report import write_report

    typer.echo(write_report(folder))


def table(
    folder: Annotated[Path, typer.Argument(help="An evaluation, sweep, test, fit or run.")],
    style: TableStyle = "markdown",
) -> None:
    """Print a folder's main table, for a paper."""
    from swarmsim.experiments import stored

    typer.echo(stored.table(folder, style), nl=False)
