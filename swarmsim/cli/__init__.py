"""The `swarmsim` command."""

import sys

import typer

from swarmsim.cli import learning, scoring, tasks
from swarmsim.cli.common import note
from swarmsim.errors import SwarmSimError

app = typer.Typer(
    help="Simulate, train and score herders that steer targets into a goal.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(learning.demo)
app.command("list")(tasks.list_builtins)
for _command in (
    tasks.check,
    tasks.run,
    learning.train,
    scoring.evaluate,
    scoring.suite,
    scoring.test,
    scoring.sweep,
    scoring.report,
    tasks.play,
    tasks.schema,
):
    app.command()(_command)


def main(arguments: list[str] | None = None) -> None:
    """A user's mistake exits with status 2, and no traceback."""
    try:
        app(arguments, prog_name="swarmsim")
    except (SwarmSimError, MemoryError) as error:
        note(f"error: {error or 'out of memory'}")
        sys.exit(2)
