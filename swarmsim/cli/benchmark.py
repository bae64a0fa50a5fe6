"""Commands of the open benchmark."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from swarmsim.cli.common import (
    BackendOption,
    RayAddress,
    TableStyle,
    Workers,
    note,
    parse_policy,
    progress_bar,
)
from swarmsim.errors import TrialError
from swarmsim.evaluation.tables import as_text

Frozen = Annotated[
    Path | None, typer.Option("--benchmark", help="The file of another than the open benchmark.")
]


@contextmanager
def _failed_trials_exit() -> Iterator[None]:
    try:
        yield
    except TrialError as error:
        note(str(error))
        raise typer.Exit(1) from None


def benchmark(
    out: Annotated[Path, typer.Option(help="A new folder, or that of a run to go on with.")],
    recipe: Annotated[Path | None, typer.Argument(help="A YAML file with `training`.")] = None,
    policy: Annotated[
        str | None,
        typer.Option(help="In place of a recipe: a controller, or a path with {task} and {seed}."),
    ] = None,
    budget: Annotated[str | None, typer.Option(help="2M (the default), 20M or unlimited.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Only this task, or Evade for both; repeatable.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What the leaderboard calls it.")] = None,
    frozen: Frozen = None,
    workers: Workers = None,
    ray: RayAddress = None,
    backend: BackendOption = "cpu",
) -> None:
    """Train and score a recipe, or score a policy, on the open benchmark, and write an entry."""
    from swarmsim.experiments.benchmark.running import run_benchmark

    is_path = policy is None or policy.startswith(("{task}", "{seed}"))
    with _failed_trials_exit(), progress_bar("trials") as progress:
        entry = run_benchmark(
            recipe,
            out,
            policy=policy if is_path else parse_policy(str(policy)),
            budget=budget,
            tasks=task,
            name=name,
            benchmark=frozen,
            workers=workers,
            ray=ray,
            backend=backend,
            progress=progress,
        )
    typer.echo(as_text(entry.table()))
    note(f"Wrote {entry.folder}")


def verify(
    entry: Annotated[Path, typer.Argument(help="An entry's folder.")],
    out: Annotated[Path | None, typer.Option(help="Keep the trials here, to go on with.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Run the entry's own code.")] = False,
    frozen: Frozen = None,
    workers: Workers = None,
    ray: RayAddress = None,
    backend: BackendOption = "cpu",
) -> None:
    """Score an entry's policies again. The status is 1 if its claims do not hold."""
    from swarmsim.experiments.benchmark.verifying import verify_entry

    with _failed_trials_exit(), progress_bar("trials") as progress:
        verdict = verify_entry(
            entry,
            out,
            benchmark=frozen,
            trust=trust,
            workers=workers,
            ray=ray,
            backend=backend,
            progress=progress,
        )
    typer.echo(as_text(verdict.table))
    if not verdict.holds:
        raise typer.Exit(1)


def leaderboard(
    entries: Annotated[list[Path], typer.Argument(help="Entries' folders.")],
    style: TableStyle = "markdown",
    frozen: Frozen = None,
) -> None:
    """Print the tables of some entries."""
    from swarmsim.experiments import stored

    typer.echo(stored.leaderboard(entries, style, frozen), nl=False)
