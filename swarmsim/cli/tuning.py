"""The commands that search a controller's parameters and weights."""

from pathlib import Path
from typing import Annotated

import typer

from swarmsim.cli.common import (
    Assignments,
    TaskArgument,
    Threads,
    note,
    parse_policy,
    progress_bar,
)
from swarmsim.config.documents import parse_assignments
from swarmsim.config.yaml_io import to_yaml
from swarmsim.evaluation.tables import as_text, main_table

_POLICY_HELP = "A controller: its name, module:Class, a tuned file, or a block with starting gains."
_START_HELP = "Where it starts: assign, a block of its gains, or a file from tune or evolve."
NewFile = Annotated[Path, typer.Option(help="A new .json file, which --policy then takes.")]
Seed = Annotated[int | None, typer.Option(min=0, help="For the episodes and the search.")]


def tune(
    task: TaskArgument,
    out: NewFile,
    policy: Annotated[str, typer.Option(help=_POLICY_HELP)] = "heuristic",
    episodes: Annotated[int, typer.Option(min=1, help="For each candidate.")] = 32,
    generations: Annotated[int, typer.Option(min=1, help="Each has 24 candidates.")] = 20,
    seed: Seed = None,
    threads: Threads = 1,
    assignments: Assignments = None,
) -> None:
    """Search all of a controller's parameters on validation episodes."""
    from swarmsim.experiments import tuning

    with progress_bar("generations") as progress:
        controller, evaluation = tuning.tune(
            parse_policy(policy),
            task,
            out,
            episodes=episodes,
            generations=generations,
            seed=seed,
            overrides=parse_assignments(assignments or []),
            threads=threads,
            progress=progress,
        )
    typer.echo(to_yaml(controller.to_config()))
    typer.echo(as_text(main_table(evaluation.to_dict())))
    note(f"Wrote {out}")


def evolve(
    task: TaskArgument,
    out: NewFile,
    policy: Annotated[str, typer.Option(help=_START_HELP)] = "assign",
    population: Annotated[int, typer.Option(min=2, help="Episodes in a generation.")] = 128,
    generations: Annotated[int, typer.Option(min=1, help="Steps of the weights.")] = 100,
    episodes: Annotated[int, typer.Option(min=1, help="For the validation at the end.")] = 256,
    seed: Seed = None,
    threads: Threads = 1,
    assignments: Assignments = None,
) -> None:
    """Learn a correction to assign, by an evolution strategy on the time to success."""
    from swarmsim.experiments import evolution

    with progress_bar("generations") as progress:
        _, evaluation = evolution.evolve(
            parse_policy(policy),
            task,
            out,
            population=population,
            generations=generations,
            episodes=episodes,
            seed=seed,
            overrides=parse_assignments(assignments or []),
            threads=threads,
            progress=progress,
        )
    typer.echo(as_text(main_table(evaluation.to_dict())))
    note(f"Wrote {out}")
