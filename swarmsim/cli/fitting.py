"""Commands that set a model beside recorded tracks."""

import json
from pathlib import Path
from typing import Annotated

import typer

from swarmsim.cli.common import Assignments, FileArgument, note, progress_bar
from swarmsim.config.documents import parse_assignments
from swarmsim.evaluation.tables import as_text
from swarmsim.support.files import FORMAT_VERSION

TracksOption = Annotated[Path, typer.Option(help="A CSV or Parquet table, or the folder of a log.")]
Seed = Annotated[int, typer.Option(min=0, help="For the model's noise, and any search.")]


def fit(
    file: FileArgument,
    tracks: TracksOption,
    out: Annotated[Path, typer.Option(help="A new folder for fitted.yaml and the report.")],
    seed: Seed = 0,
    assignments: Assignments = None,
) -> None:
    """Estimate the parameters that a config's fit section names, from recorded tracks."""
    from swarmsim.experiments import fit_figures, fits

    with progress_bar("generations") as progress:
        overrides = parse_assignments(assignments or [])
        content = fits.fit(file, tracks, out, overrides=overrides, seed=seed, progress=progress)
    typer.echo("\n".join(map(as_text, fit_figures.fit_tables(content))))
    if not content["left_out"]:
        note("Nothing could be left out of the fit: that takes two episodes, of different groups.")
    note(f"Wrote {out / 'fitted.yaml'} and {out / 'report.html'}")


def compare(
    file: FileArgument,
    tracks: TracksOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
    seed: Seed = 0,
    assignments: Assignments = None,
) -> None:
    """Score a model's predictions of recorded tracks, beside two simple guesses."""
    from swarmsim.experiments import fit_figures, fits

    scores = fits.compare(file, tracks, overrides=parse_assignments(assignments or []), seed=seed)
    table = fit_figures.scores_table(scores["window"], {scores["task"]: scores})
    typer.echo(
        json.dumps({"format_version": FORMAT_VERSION, **scores}) if as_json else as_text(table)
    )
